latticebench_module(core COLD APART tensor.cpp USES lb_kernels nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX Threads::Threads)
# Only text.cpp compiles fmt's implementation, so the binary needs no shared fmt and the rest builds quickly.
target_include_directories(lb_core SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
set_source_files_properties(text.cpp PROPERTIES COMPILE_DEFINITIONS FMT_HEADER_ONLY SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(tensor.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

# What identifies a build reaches build_info.cpp alone, so that a new commit recompiles one file.
set(generated ${PROJECT_BINARY_DIR}/generated)
add_custom_target(lb_commit BYPRODUCTS ${generated}/commit.h VERBATIM
                  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${generated}/commit.h
                          -P ${PROJECT_SOURCE_DIR}/cmake/Commit.cmake)
add_dependencies(lb_core lb_commit)
set(facts LB_VERSION="${PROJECT_VERSION}" LB_BUILD_TYPE="$<CONFIG>"
          LB_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
          LB_TOOLKIT="${CMAKE_CUDA_COMPILER_VERSION}" LB_ARCHITECTURES="${LATTICEBENCH_ARCHITECTURE_NAMES}")
set_source_files_properties(build_info.cpp PROPERTIES COMPILE_DEFINITIONS "${facts}" INCLUDE_DIRECTORIES ${generated}
                            SKIP_UNITY_BUILD_INCLUSION ON)
