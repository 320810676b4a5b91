latticebench_tests(sweep USES lb_sweep RUNS latticebench)

add_executable(sweep_verdicts verdicts.cpp)
target_link_libraries(sweep_verdicts PRIVATE lb_sweep)
target_compile_options(sweep_verdicts PRIVATE -O0)
find_package(Python3 COMPONENTS Interpreter QUIET)
if(Python3_FOUND)
  add_test(NAME sweep_schema COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/schema_test.py
                                     $<TARGET_FILE:sweep_verdicts> ${PROJECT_SOURCE_DIR}/configs)
  set_tests_properties(sweep_schema PROPERTIES SKIP_RETURN_CODE 77)
endif()
