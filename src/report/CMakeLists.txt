latticebench_module(report COLD USES lb_core lb_stats)
