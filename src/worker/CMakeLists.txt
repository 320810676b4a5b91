latticebench_module(worker COLD USES lb_harness lb_sweep)
