latticebench_tests(gate USES lb_gate)
add_dependencies(test_gate latticebench plugins)
target_compile_definitions(test_gate PRIVATE LATTICEBENCH_BUILD_DIR="${PROJECT_BINARY_DIR}"
                                             LATTICEBENCH_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
