if(LATTICEBENCH_HAS_CUDA)
  latticebench_tests(row_order_gpu USES lb_device)
endif()
