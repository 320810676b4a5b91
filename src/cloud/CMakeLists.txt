latticebench_module(cloud USES lb_core lb_lzf lb_minizip ${CMAKE_DL_LIBS})
# A fused multiply-add would move points across cell borders on some processors.
target_compile_options(lb_cloud PRIVATE -ffp-contract=off $<$<CONFIG:Release>:-O2>)

# LASzip is loaded at run time; one found here is tried after the system's own search.
find_library(LATTICEBENCH_LASZIP laszip DOC "LASzip, for .laz files (optional)")
if(LATTICEBENCH_LASZIP)
  target_compile_definitions(lb_cloud PRIVATE LB_LASZIP_PATH="${LATTICEBENCH_LASZIP}")
endif()
