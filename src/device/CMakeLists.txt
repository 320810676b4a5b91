latticebench_module(device APART cpu/cpu_device.cpp USES lb_core ${CMAKE_DL_LIBS})
if(LATTICEBENCH_HAS_CUDA)
  target_sources(lb_device PRIVATE cuda/harness_kernels.cu)
endif()
