latticebench_tests(pairs_gpu USES lb_device)
