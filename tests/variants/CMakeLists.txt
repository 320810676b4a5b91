# The same examples run on the CPU and on a GPU; each executable says which device it opens.
add_library(lb_fault_examples OBJECT examples.cpp extremes.cpp every_variant.cpp huge.cpp)
target_link_libraries(lb_fault_examples PUBLIC lb_test_support lb_harness)
latticebench_tests(variants USES lb_fault_examples)
if(LATTICEBENCH_HAS_CUDA)
  add_subdirectory(gpu)
endif()
