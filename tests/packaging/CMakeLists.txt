add_test(NAME architectures COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/architectures_test.cmake)
add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh ${PROJECT_BINARY_DIR})
add_test(NAME layout COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layout_test.sh ${PROJECT_SOURCE_DIR})
add_test(NAME kernel_package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/kernel_package_test.sh ${PROJECT_BINARY_DIR}
                                     -DCUDAToolkit_ROOT=${CUDAToolkit_BIN_DIR}/..)

# Release 0.1's example and a header that it exported, unchanged.
if(LATTICEBENCH_HAS_CUDA)
  add_executable(released_example released/example.cpp)
  target_link_libraries(released_example PRIVATE latticebench::kernels)
  set_target_properties(released_example PROPERTIES CXX_STANDARD 17 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME released_example_gpu COMMAND released_example)
  set_tests_properties(released_example_gpu PROPERTIES SKIP_REGULAR_EXPRESSION "driver version|no CUDA-capable")
endif()

# A plug-in of two variants on release 0.1's header.
latticebench_plugin(released ../plugins/plain.cpp)
target_include_directories(plugin_released BEFORE PRIVATE released)
