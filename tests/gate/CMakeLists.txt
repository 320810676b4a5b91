latticebench_tests(gate USES lb_gate RUNS latticebench plugins)
target_compile_definitions(test_gate PRIVATE LATTICEBENCH_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
