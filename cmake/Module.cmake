option(LATTICEBENCH_WERROR "Treat compiler warnings as errors" OFF)

add_library(lb_options INTERFACE)
target_include_directories(lb_options INTERFACE ${PROJECT_SOURCE_DIR}/src)
set(host_options -Wall -Wextra -Wshadow -Wno-missing-field-initializers -fno-semantic-interposition)
set(cuda_options --expt-relaxed-constexpr -Xcompiler=-Wall,-Wextra)
if(LATTICEBENCH_WERROR)
  list(APPEND host_options -Werror)
  list(APPEND cuda_options --Werror=all-warnings -Xcompiler=-Werror)
endif()
set(LATTICEBENCH_COMPILE_OPTIONS "$<$<NOT:$<COMPILE_LANGUAGE:CUDA>>:${host_options}>"
                                 "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_options}>")
target_compile_options(lb_options INTERFACE ${LATTICEBENCH_COMPILE_OPTIONS})

# A unity build joins all of a target's files, so that whether two names clash does not depend on their order.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# The library lb_<name> from the current folder's sources. Code that only parses and prints is COLD:
# it compiles several times faster at -O1. APART globs the files with inner loops, which stay out of a
# unity build so that their speed does not depend on the compiler's inlining budget for a large file.
# Subfolders named cuda are built only with CUDA.
function(latticebench_module name)
  cmake_parse_arguments(MODULE "COLD" "" "USES;APART" ${ARGN})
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
  if(MODULE_APART)
    file(GLOB apart ${MODULE_APART})
    set_source_files_properties(${apart} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
endfunction()
