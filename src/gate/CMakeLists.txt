latticebench_module(gate COLD USES lb_run lb_report lb_tune)
