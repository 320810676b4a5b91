latticebench_tests(operators USES lb_harness)
if(LATTICEBENCH_HAS_CUDA)
  add_subdirectory(gpu)
endif()
