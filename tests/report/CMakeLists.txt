latticebench_tests(report USES lb_report)
