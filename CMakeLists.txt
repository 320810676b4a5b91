cmake_minimum_required(VERSION 3.22)
project(latticebench VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(LATTICEBENCH_TESTS "Build the tests" ON)

include(cmake/Ccache.cmake)
include(cmake/Cuda.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Module.cmake)

add_subdirectory(kernels)
foreach(folder core cloud device reference variants sweep stats report history harness worker run gate tune conform cli python)
  add_subdirectory(src/${folder})
endforeach()

add_subdirectory(examples)
add_subdirectory(scripts)
include(cmake/Install.cmake)

if(LATTICEBENCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
