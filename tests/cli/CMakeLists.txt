latticebench_tests(cli USES lb_cli RUNS latticebench plugins)
target_sources(test_cli PRIVATE ../reference/random_cases.cpp)
