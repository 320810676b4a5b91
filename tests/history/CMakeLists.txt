latticebench_tests(history USES lb_history RUNS latticebench)
target_compile_definitions(test_history PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
