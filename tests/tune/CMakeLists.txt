latticebench_tests(tune USES lb_tune)
