latticebench_module(variants COLD USES lb_device ${CMAKE_DL_LIBS})
target_include_directories(lb_variants PUBLIC ${PROJECT_SOURCE_DIR}/include)
