latticebench_tests(tune USES lb_tune)
add_dependencies(test_tune latticebench plugin_faulty_cpu)
set_source_files_properties(command_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "LATTICEBENCH_BUILD_DIR=\"${PROJECT_BINARY_DIR}\";LATTICEBENCH_CXX=\"${CMAKE_CXX_COMPILER}\"")
