latticebench_tests(operators USES lb_runner)
if(LATTICEBENCH_HAS_CUDA)
  add_subdirectory(gpu)
endif()
