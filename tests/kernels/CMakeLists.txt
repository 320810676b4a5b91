# These tests alone may include the library's private headers.
include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(LB_STORED_RESULTS="${PROJECT_SOURCE_DIR}/results/h100")

# The same contract holds on the CPU and on a GPU; each executable says which device it opens.
add_library(lb_library_contract OBJECT contract.cpp framework_contract.cpp map_build_contract.cpp caller.cpp)
target_link_libraries(lb_library_contract PUBLIC lb_test_support lb_harness)
latticebench_tests(kernels USES lb_library_contract)
if(LATTICEBENCH_HAS_CUDA)
  add_subdirectory(gpu_plans)
  add_subdirectory(gpu)
endif()
