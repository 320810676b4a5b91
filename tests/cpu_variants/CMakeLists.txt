latticebench_tests(cpu_variants USES lb_runner)
