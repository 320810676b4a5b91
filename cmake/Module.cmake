option(LATTICEBENCH_WERROR "Treat compiler warnings as errors" OFF)

add_library(lb_options INTERFACE)
target_include_directories(lb_options INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(lb_options INTERFACE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
                                            $<$<BOOL:${LATTICEBENCH_WERROR}>:-Werror>)

# The library lb_<name> from the current folder's sources. Code that only parses and prints is COLD:
# it compiles several times faster at -O1. Subfolders named cuda are built only with CUDA.
function(latticebench_module name)
  cmake_parse_arguments(MODULE "COLD" "" "USES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(FILTER sources EXCLUDE REGEX "^main\\.cpp$")
  if(NOT LATTICEBENCH_HAS_CUDA)
    list(FILTER sources EXCLUDE REGEX "^cuda/")
  endif()
  if(NOT sources)
    add_library(lb_${name} INTERFACE)
    target_link_libraries(lb_${name} INTERFACE lb_options ${MODULE_USES})
    return()
  endif()
  add_library(lb_${name} STATIC ${sources})
  target_link_libraries(lb_${name} PUBLIC lb_options ${MODULE_USES})
  if(MODULE_COLD)
    target_compile_options(lb_${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
endfunction()
