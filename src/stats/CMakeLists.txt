latticebench_module(stats COLD USES lb_core)
target_link_libraries(lb_stats PRIVATE Boost::headers)
