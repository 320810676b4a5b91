latticebench_tests(run USES lb_run RUNS latticebench plugins)
add_test(NAME slurm COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/slurm_test.sh $<TARGET_FILE:latticebench>
                            ${PROJECT_SOURCE_DIR}/docs/running.md)
if(LATTICEBENCH_HAS_CUDA)
  add_subdirectory(driver)
endif()
