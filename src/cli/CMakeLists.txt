latticebench_module(cli COLD USES lb_cloud lb_run lb_gate lb_tune lb_conform lb_report lb_history CLI11::CLI11)
add_executable(latticebench main.cpp)
target_link_libraries(latticebench PRIVATE lb_cli)
set_target_properties(latticebench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
