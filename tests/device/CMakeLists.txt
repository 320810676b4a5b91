latticebench_tests(device USES lb_device)
if(LATTICEBENCH_HAS_CUDA)
  add_subdirectory(gpu)
endif()
