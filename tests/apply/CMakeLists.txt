latticebench_tests(apply USES lb_cli)
target_sources(test_apply PRIVATE ../reference/random_cases.cpp)
