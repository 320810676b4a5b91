latticebench_module(harness COLD USES lb_reference lb_stats lb_sweep lb_variants)
