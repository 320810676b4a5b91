latticebench_tests(reference USES lb_sweep)
target_sources(test_reference PRIVATE dense.cpp emulation.cpp random_cases.cpp)
set_source_files_properties(dense.cpp emulation.cpp PROPERTIES COMPILE_OPTIONS -O2)
