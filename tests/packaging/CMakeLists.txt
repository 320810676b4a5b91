add_test(NAME architectures COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/architectures_test.cmake)
add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh ${PROJECT_BINARY_DIR})
if(LATTICEBENCH_HAS_CUDA)
  add_test(NAME kernel_package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/kernel_package_test.sh ${PROJECT_BINARY_DIR}
                                       -DCUDAToolkit_ROOT=${CUDAToolkit_BIN_DIR}/..)
endif()
