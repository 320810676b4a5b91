# liblzf is compiled in, so that the binary needs no shared copy. Debian's liblzf-dev ships the sources.
find_path(LATTICEBENCH_LZF_SOURCES lzf_d.c PATHS /usr/src/liblzf DOC "Folder of liblzf's sources")
set(lzf_sources ${LATTICEBENCH_LZF_SOURCES})
if(NOT lzf_sources)
  message(STATUS "liblzf's sources (package liblzf-dev) not found: downloading them")
  include(FetchContent)
  if(POLICY CMP0135)
    cmake_policy(SET CMP0135 NEW)
  endif()
  FetchContent_Declare(lzf URL https://dist.schmorp.de/liblzf/liblzf-3.6.tar.gz
                       URL_HASH SHA256=9c5de01f7b9ccae40c3f619d26a7abec9986c06c36d260c179cedd04b89fb46a)
  FetchContent_MakeAvailable(lzf)
  set(lzf_sources ${lzf_SOURCE_DIR})
endif()
find_path(LATTICEBENCH_LZF_HEADERS lzf.h HINTS ${lzf_sources} PATH_SUFFIXES liblzf REQUIRED)

add_library(lb_lzf STATIC ${lzf_sources}/lzf_d.c)
target_include_directories(lb_lzf SYSTEM PUBLIC ${LATTICEBENCH_LZF_HEADERS})
target_compile_options(lb_lzf PRIVATE -w)
