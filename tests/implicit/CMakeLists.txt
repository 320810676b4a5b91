if(LATTICEBENCH_HAS_CUDA)
  latticebench_tests(implicit USES lb_tune)
endif()
