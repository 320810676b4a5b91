latticebench_tests(gate USES lb_gate)
add_dependencies(test_gate latticebench)
target_compile_definitions(test_gate PRIVATE LB_PROGRAM="$<TARGET_FILE:latticebench>"
                                             LB_OLD_BUILD="${CMAKE_CURRENT_SOURCE_DIR}/protocol_1_build")
