latticebench_module(history COLD APART skeleton.cpp pieces.cpp USES lb_report)
set_source_files_properties(skeleton.cpp pieces.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
# The reports' style sheet and script.
target_include_directories(lb_history PRIVATE $<TARGET_PROPERTY:lb_report,BINARY_DIR>/generated)
