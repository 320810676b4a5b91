latticebench_module(report COLD USES lb_core lb_stats lb_sweep)

# The page's style sheet and script are compiled in.
file(READ html/page.css page_style)
file(READ html/page.js page_script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS html/page.css html/page.js)
configure_file(html/assets.hpp.in generated/report/html/assets.hpp @ONLY)
target_include_directories(lb_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
