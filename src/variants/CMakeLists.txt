latticebench_module(variants USES lb_device)
if(LATTICEBENCH_HAS_CUDA)
  set_source_files_properties(list.cpp PROPERTIES COMPILE_DEFINITIONS LATTICEBENCH_HAS_CUDA)
endif()
