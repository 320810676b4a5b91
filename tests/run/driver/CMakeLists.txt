add_library(mock_driver MODULE mock_driver.cpp)
set_target_properties(mock_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/mock_driver)
latticebench_tests(run_driver USES lb_device RUNS latticebench mock_driver plugin_example_cpu)
target_compile_definitions(test_run_driver PRIVATE LATTICEBENCH_SAMPLE_CASE="${PROJECT_SOURCE_DIR}/tests/formats/v1/case")
