latticebench_module(tune COLD USES lb_run)
