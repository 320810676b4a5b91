latticebench_module(tune COLD USES lb_runner)
