latticebench_tests(reference USES lb_sweep)
target_sources(test_reference PRIVATE dense.cpp random_cases.cpp)
set_source_files_properties(dense.cpp PROPERTIES COMPILE_OPTIONS -O2)
