latticebench_module(conform COLD USES lb_worker lb_report)
