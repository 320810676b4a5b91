latticebench_tests(run USES lb_run RUNS latticebench plugins)
