latticebench_module(gate COLD USES lb_runner lb_report)
