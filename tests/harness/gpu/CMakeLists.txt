latticebench_tests(harness_gpu USES lb_harness RUNS latticebench plugins)
