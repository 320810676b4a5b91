if(LATTICEBENCH_HAS_CUDA)
  latticebench_tests(pairs USES lb_variants)
  add_subdirectory(gpu)
endif()
