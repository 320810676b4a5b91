latticebench_module(variants APART cpu/*.cpp USES lb_device ${CMAKE_DL_LIBS})
target_include_directories(lb_variants PUBLIC ${PROJECT_SOURCE_DIR}/include)
if(LATTICEBENCH_HAS_CUDA)
  set_source_files_properties(list.cpp plugin/adapter.cpp PROPERTIES COMPILE_DEFINITIONS LATTICEBENCH_HAS_CUDA)
endif()
# Some compilers fuse no multiply with an add in strict C++, which halves the matrix product's rate.
set_source_files_properties(cpu/panels.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
