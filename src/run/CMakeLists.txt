latticebench_module(run COLD USES lb_worker)
