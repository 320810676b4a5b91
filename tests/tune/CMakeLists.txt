latticebench_tests(tune USES lb_tune RUNS latticebench plugin_faulty_cpu)
target_compile_definitions(test_tune PRIVATE LATTICEBENCH_CXX="${CMAKE_CXX_COMPILER}")
