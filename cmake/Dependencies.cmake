# Installed packages first, pinned downloads otherwise. All are header-only or compiled in, so that the
# binary runs on a machine that has none of them.
include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()

# Unpacks an archive without running its build files, and sets <name>_folder.
function(latticebench_download name url sha256)
  message(STATUS "${name} is not installed: downloading it")
  FetchContent_Declare(${name} URL ${url} URL_HASH SHA256=${sha256} SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(${name})
  FetchContent_GetProperties(${name} SOURCE_DIR folder)
  set(${name}_folder ${folder} PARENT_SCOPE)
endfunction()

function(latticebench_header_library package target include_folder url sha256)
  find_package(${package} QUIET CONFIG)
  if(NOT ${package}_FOUND)
    latticebench_download(${package} ${url} ${sha256})
    add_library(${target} INTERFACE IMPORTED)
    target_include_directories(${target} INTERFACE ${${package}_folder}/${include_folder})
  endif()
endfunction()

latticebench_header_library(fmt fmt::fmt-header-only include
  https://github.com/fmtlib/fmt/archive/refs/tags/10.2.1.tar.gz
  1250e4cc58bf06ee631567523f48848dc4596133e163f02615c97f78bab6c811)
latticebench_header_library(nlohmann_json nlohmann_json::nlohmann_json include
  https://github.com/nlohmann/json/releases/download/v3.11.3/json.tar.xz
  d6c65aca6b1ed68e7a182f4757257b107ae403032760ed6ef121c9d55e81757d)
latticebench_header_library(CLI11 CLI11::CLI11 include
  https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.4.2.tar.gz
  f2d893a65c3b1324c50d4e682c0cdc021dd0477ae2c048544f39eed6654b699a)
latticebench_header_library(Boost Boost::headers include
  https://github.com/boostorg/math/archive/refs/tags/boost-1.87.0.tar.gz
  33bc8bebff5e0f929397b84b52afbe9d0202d7b4ca68dc6516b08acba5edf023)
if(LATTICEBENCH_TESTS)
  latticebench_header_library(Catch2 Catch2::Catch2 single_include
    https://github.com/catchorg/Catch2/archive/refs/tags/v2.13.10.tar.gz
    d54a712b7b1d7708bc7a819a8e6e47b2fde9536f487b89ccbca295072a7d9943)
endif()

# Debian's liblzf-dev has no static library, but it ships the sources.
find_path(LATTICEBENCH_LZF_SOURCES lzf_d.c PATHS /usr/src/liblzf DOC "Folder of liblzf's sources")
set(lzf_folder ${LATTICEBENCH_LZF_SOURCES})
if(NOT lzf_folder)
  latticebench_download(lzf https://dist.schmorp.de/liblzf/liblzf-3.6.tar.gz
                        9c5de01f7b9ccae40c3f619d26a7abec9986c06c36d260c179cedd04b89fb46a)
endif()
find_path(LATTICEBENCH_LZF_HEADERS lzf.h HINTS ${lzf_folder} PATH_SUFFIXES liblzf REQUIRED)
add_library(lb_lzf STATIC ${lzf_folder}/lzf_d.c)
target_include_directories(lb_lzf SYSTEM PUBLIC ${LATTICEBENCH_LZF_HEADERS})
target_compile_options(lb_lzf PRIVATE -w)

# minizip is part of zlib's sources, and Debian packages the two apart.
find_library(LATTICEBENCH_MINIZIP libminizip.a DOC "minizip's static library")
find_library(LATTICEBENCH_ZLIB libz.a DOC "zlib's static library")
if(LATTICEBENCH_MINIZIP AND LATTICEBENCH_ZLIB)
  find_path(LATTICEBENCH_MINIZIP_HEADERS unzip.h PATH_SUFFIXES minizip REQUIRED)
  add_library(lb_minizip INTERFACE)
  target_include_directories(lb_minizip SYSTEM INTERFACE ${LATTICEBENCH_MINIZIP_HEADERS})
  target_link_libraries(lb_minizip INTERFACE ${LATTICEBENCH_MINIZIP} ${LATTICEBENCH_ZLIB})
else()
  latticebench_download(minizip https://github.com/madler/zlib/releases/download/v1.3.1/zlib-1.3.1.tar.gz
                        9a93b2b7dfdac77ceba5a558a580e74667dd6fede4585b91eefb60f03b72df23)
  set(minizip_sources adler32.c crc32.c deflate.c inffast.c inflate.c inftrees.c trees.c zutil.c
                      contrib/minizip/ioapi.c contrib/minizip/unzip.c)
  list(TRANSFORM minizip_sources PREPEND ${minizip_folder}/)
  add_library(lb_minizip STATIC ${minizip_sources})
  target_include_directories(lb_minizip SYSTEM PUBLIC ${minizip_folder} ${minizip_folder}/contrib/minizip)
  target_compile_options(lb_minizip PRIVATE -w)
  set_target_properties(lb_minizip PROPERTIES UNITY_BUILD OFF)
endif()

option(LATTICEBENCH_STATIC_RUNTIME "Link GCC's C++ and OpenMP libraries into the executables" ON)
if(LATTICEBENCH_STATIC_RUNTIME AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(is_executable $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libgomp.a OUTPUT_VARIABLE OpenMP_gomp_LIBRARY
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  add_link_options($<${is_executable}:-static-libstdc++>)
endif()
find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
if(is_executable)
  # The harness that Python loads shares its threads with PyTorch.
  set_property(TARGET OpenMP::OpenMP_CXX PROPERTY INTERFACE_LINK_LIBRARIES
               $<IF:${is_executable},${OpenMP_gomp_LIBRARY},gomp> Threads::Threads)
endif()
