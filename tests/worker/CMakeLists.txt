latticebench_tests(worker USES lb_worker RUNS latticebench plugins)
