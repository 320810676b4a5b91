latticebench_module(runner COLD USES lb_sweep lb_reference lb_stats lb_variants)
