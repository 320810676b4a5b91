latticebench_module(cloud USES lb_core)
