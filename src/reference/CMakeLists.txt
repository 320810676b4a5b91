latticebench_module(reference USES lb_core)
