# Every build compiles the fuzz targets, so that they cannot rot. scripts/fuzz links and runs them.
add_library(lb_fuzz_check OBJECT parsers_fuzz.cpp sweep_fuzz.cpp)
target_link_libraries(lb_fuzz_check PRIVATE lb_sweep)
target_compile_options(lb_fuzz_check PRIVATE -O0)
set_target_properties(lb_fuzz_check PROPERTIES UNITY_BUILD OFF)
