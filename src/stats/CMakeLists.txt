latticebench_module(stats COLD USES lb_core lb_sweep)
target_link_libraries(lb_stats PRIVATE Boost::headers)
