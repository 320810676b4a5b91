# These tests drive the real executable and its plug-ins.
function(latticebench_runner_tests name)
  latticebench_tests(${name} USES lb_runner lb_report)
  add_dependencies(test_${name} latticebench plugins)
  target_compile_definitions(test_${name} PRIVATE LATTICEBENCH_BUILD_DIR="${PROJECT_BINARY_DIR}")
endfunction()

latticebench_runner_tests(runner)
if(LATTICEBENCH_HAS_CUDA)
  add_subdirectory(gpu)
endif()
