# These tests drive the real executable and its plug-ins.
function(latticebench_runner_tests name)
  latticebench_tests(${name} USES lb_runner lb_report)
  add_dependencies(test_${name} latticebench plugins)
  target_compile_definitions(test_${name} PRIVATE LATTICEBENCH_BUILD_DIR="${PROJECT_BINARY_DIR}")
endfunction()

latticebench_runner_tests(runner)
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libasan.so OUTPUT_VARIABLE asan_runtime
                OUTPUT_STRIP_TRAILING_WHITESPACE)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND IS_ABSOLUTE "${asan_runtime}")
  latticebench_plugin(faulty_cpu_asan ../plugins/faulty_cpu.cpp)
  target_compile_options(plugin_faulty_cpu_asan PRIVATE -fsanitize=address)
  target_compile_definitions(test_runner PRIVATE LATTICEBENCH_ASAN_RUNTIME="${asan_runtime}")
endif()
if(LATTICEBENCH_HAS_CUDA)
  add_subdirectory(gpu)
endif()
