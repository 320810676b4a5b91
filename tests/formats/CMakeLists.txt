latticebench_tests(formats USES lb_tune)
add_dependencies(test_formats latticebench)
target_compile_definitions(test_formats PRIVATE LATTICEBENCH_BUILD_DIR="${PROJECT_BINARY_DIR}"
                                                LATTICEBENCH_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/v1")
