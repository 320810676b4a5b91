latticebench_plugin(edge_faults edge_faults.cpp)
latticebench_tests(conform USES lb_conform RUNS latticebench plugin_edge_faults plugin_example_cpu)

# Two built-in variants, of operators that no plug-in can have. All of them would take over a minute.
add_test(NAME conform_built_in COMMAND latticebench conform --variants "cpu_[hv]*" --device cpu)
set_tests_properties(conform_built_in PROPERTIES ENVIRONMENT OMP_NUM_THREADS=1 TIMEOUT 600)
