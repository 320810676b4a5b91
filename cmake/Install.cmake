if(SKBUILD)
  install(TARGETS latticebench RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
  install(TARGETS lb_python LIBRARY DESTINATION latticebench COMPONENT wheel)
  install(DIRECTORY configs examples DESTINATION ${SKBUILD_DATA_DIR}/share/latticebench COMPONENT wheel
          PATTERN CMakeLists.txt EXCLUDE PATTERN __pycache__ EXCLUDE)
  install(DIRECTORY include DESTINATION ${SKBUILD_DATA_DIR} COMPONENT wheel)
  return()
endif()

include(GNUInstallDirs)

# The tool looks for its sweeps and its Python package in ../share, so these folders are not configurable.
install(TARGETS latticebench RUNTIME DESTINATION bin)
install(DIRECTORY configs DESTINATION share/latticebench)
install(DIRECTORY src/python/latticebench DESTINATION share/latticebench/python PATTERN __pycache__ EXCLUDE)
install(TARGETS lb_python LIBRARY DESTINATION share/latticebench/python/latticebench)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY include/ TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/latticebench)
install(TARGETS lb_kernels EXPORT latticebench-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY kernels/include/ TYPE INCLUDE)
install(DIRECTORY kernels/example DESTINATION share/latticebench)
install(EXPORT latticebench-targets NAMESPACE latticebench:: DESTINATION ${package_folder})
include(CMakePackageConfigHelpers)
configure_file(cmake/latticebench-config.cmake.in package/latticebench-config.cmake @ONLY)
write_basic_package_version_file(package/latticebench-config-version.cmake COMPATIBILITY SameMinorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_folder})

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME latticebench-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
