latticebench_tests(core)
