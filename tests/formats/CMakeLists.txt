latticebench_tests(formats USES lb_tune RUNS latticebench)
target_compile_definitions(test_formats PRIVATE LATTICEBENCH_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/v1")
