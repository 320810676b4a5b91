latticebench_module(stats COLD USES lb_core)
