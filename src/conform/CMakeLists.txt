latticebench_module(conform COLD USES lb_runner lb_report)
