# Every build compiles the fuzz target, so that it cannot rot. scripts/fuzz links and runs it.
add_library(lb_fuzz_check OBJECT parsers_fuzz.cpp)
target_link_libraries(lb_fuzz_check PRIVATE lb_cloud)
target_compile_options(lb_fuzz_check PRIVATE -O0)
