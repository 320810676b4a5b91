latticebench_plugin(edge_faults edge_faults.cpp)
latticebench_tests(conform USES lb_conform)
add_dependencies(test_conform latticebench plugin_edge_faults plugin_example_cpu)
target_compile_definitions(test_conform PRIVATE LATTICEBENCH_BUILD_DIR="${PROJECT_BINARY_DIR}")

# The operators that the test plug-ins lack. All built-in variants would take a minute.
add_test(NAME conform_built_in COMMAND latticebench conform --variants "cpu_[phv]*" --device cpu)
set_tests_properties(conform_built_in PROPERTIES ENVIRONMENT OMP_NUM_THREADS=1 TIMEOUT 600)
