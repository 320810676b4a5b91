file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cu *.cpp)
list(FILTER sources EXCLUDE REGEX "^example/")
add_library(lb_kernels STATIC ${sources})
add_library(latticebench::kernels ALIAS lb_kernels)
target_include_directories(lb_kernels PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(lb_kernels PUBLIC CUDA::cudart_static)
target_compile_features(lb_kernels INTERFACE cxx_std_17)
target_compile_options(lb_kernels PRIVATE ${LATTICEBENCH_COMPILE_OPTIONS})
set_target_properties(lb_kernels PROPERTIES UNITY_BUILD OFF POSITION_INDEPENDENT_CODE ON EXPORT_NAME kernels
                      OUTPUT_NAME latticebench_kernels)

if(LATTICEBENCH_TESTS)
  add_subdirectory(example)
  target_compile_options(example PRIVATE ${LATTICEBENCH_COMPILE_OPTIONS})
endif()
