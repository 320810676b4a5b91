add_library(calm_scheduler MODULE calm_scheduler.cpp)
target_link_libraries(calm_scheduler PRIVATE ${CMAKE_DL_LIBS})
set(preload ${CMAKE_CURRENT_BINARY_DIR}/preload.cmake)
file(GENERATE OUTPUT ${preload} CONTENT [[
set(ENV{LD_PRELOAD} "$<TARGET_FILE:calm_scheduler>")
]])
# The loader would split such a path.
if(NOT PROJECT_BINARY_DIR MATCHES "[ :]")
  set_property(DIRECTORY ${PROJECT_SOURCE_DIR} APPEND PROPERTY TEST_INCLUDE_FILES ${preload})
endif()
