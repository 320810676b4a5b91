latticebench_module(sweep COLD USES lb_core lb_cloud lb_reference)
