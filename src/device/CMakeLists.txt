latticebench_module(device APART cpu/cpu_device.cpp USES lb_core ${CMAKE_DL_LIBS})
if(LATTICEBENCH_HAS_CUDA)
  target_sources(lb_device PRIVATE cuda/harness_kernels.cu)
  target_link_libraries(lb_device PUBLIC lb_kernels)
  target_compile_definitions(lb_device PRIVATE LATTICEBENCH_HAS_CUDA
                                               LATTICEBENCH_TOOLKIT_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}")
endif()
