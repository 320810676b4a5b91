cmake_minimum_required(VERSION 3.22)
project(latticebench_example LANGUAGES CXX)

if(NOT TARGET latticebench::kernels)
  find_package(latticebench REQUIRED)
endif()
add_executable(example example.cpp)
target_link_libraries(example PRIVATE latticebench::kernels)
