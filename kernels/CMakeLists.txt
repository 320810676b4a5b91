file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cu *.cpp)
list(FILTER sources EXCLUDE REGEX "^example/")
if(NOT LATTICEBENCH_HAS_CUDA)
  list(FILTER sources EXCLUDE REGEX "\\.cu$|^(conv|pool|voxel)/|^map/gpu_")
endif()
add_library(lb_kernels STATIC ${sources})
add_library(latticebench::kernels ALIAS lb_kernels)
# The private headers are not passed on, so the tool cannot include one.
target_include_directories(lb_kernels PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                           PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(lb_kernels PRIVATE OpenMP::OpenMP_CXX Threads::Threads ${CMAKE_DL_LIBS})
target_compile_features(lb_kernels INTERFACE cxx_std_17)
target_compile_options(lb_kernels PRIVATE ${LATTICEBENCH_COMPILE_OPTIONS})
set_target_properties(lb_kernels PROPERTIES EXPORT_NAME kernels OUTPUT_NAME latticebench_kernels)
if(LATTICEBENCH_HAS_CUDA)
  target_link_libraries(lb_kernels PUBLIC CUDA::cudart_static)
  target_compile_definitions(lb_kernels PRIVATE LATTICEBENCH_TOOLKIT_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}")
else()
  target_compile_definitions(lb_kernels PUBLIC LATTICEBENCH_CPU_ONLY)
endif()

# Inner loops stay out of a unity build, so that their speed does not depend on the compiler's inlining budget.
list(FILTER sources INCLUDE REGEX "\\.cu$|^cpu/")
set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Some compilers fuse no multiply with an add in strict C++, which halves the matrix product's rate.
set_source_files_properties(cpu/panels.cpp cpu/ceiling.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)

if(LATTICEBENCH_TESTS)
  add_subdirectory(example)
  target_compile_options(example PRIVATE ${LATTICEBENCH_COMPILE_OPTIONS})
endif()
