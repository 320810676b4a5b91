latticebench_tests(stats USES lb_report)
