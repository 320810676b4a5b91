latticebench_tests(device_gpu USES lb_device)
