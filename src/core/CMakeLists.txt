latticebench_module(core COLD USES nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX Threads::Threads)
# Only text.cpp compiles fmt's implementation, so the binary needs no shared fmt and the rest builds quickly.
target_include_directories(lb_core SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
set_source_files_properties(text.cpp PROPERTIES COMPILE_DEFINITIONS FMT_HEADER_ONLY SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(tensor.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3> SKIP_UNITY_BUILD_INCLUSION ON)
