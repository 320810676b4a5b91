latticebench_module(history COLD APART skeleton.cpp pieces.cpp USES lb_report)
set_source_files_properties(skeleton.cpp pieces.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
