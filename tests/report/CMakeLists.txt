latticebench_tests(report USES lb_report)

find_package(Python3 COMPONENTS Interpreter QUIET)
if(Python3_FOUND)
  add_test(NAME report_command COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/command_test.py
                                       $<TARGET_FILE:latticebench>)
  add_test(NAME report_browser COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/browser_test.py
                                       $<TARGET_FILE:latticebench>)
  set_tests_properties(report_browser PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endif()
