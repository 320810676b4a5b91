# Planning for a GPU that is only described, which needs none.
latticebench_tests(kernels_gpu_plans USES lb_tune)
add_test(NAME fit_costs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fit_costs_test.sh $<TARGET_FILE:fit_costs> ${PROJECT_SOURCE_DIR})
