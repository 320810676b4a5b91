latticebench_tests(cloud USES lb_cloud)
