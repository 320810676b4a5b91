latticebench_tests(report USES lb_report)

find_package(Python3 COMPONENTS Interpreter QUIET)
if(Python3_FOUND)
  add_test(NAME report_command COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/command_test.py
                                       $<TARGET_FILE:latticebench>)
endif()
