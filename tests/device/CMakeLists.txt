latticebench_tests(device USES lb_device)
# Ceilings can be measured only on idle cores.
set_tests_properties(device PROPERTIES RUN_SERIAL ON)
if(LATTICEBENCH_HAS_CUDA)
  add_subdirectory(gpu)
endif()
