# The build folder holds the package where an installed tree does: beside the shipped sweeps.
set(package ${PROJECT_BINARY_DIR}/share/latticebench/python/latticebench)
file(MAKE_DIRECTORY ${package})
file(GLOB members CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/latticebench latticebench/[a-z]* latticebench/*.py)
foreach(member ${members})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/latticebench/${member} ${package}/${member} SYMBOLIC)
endforeach()

# It links no Python, and exports only its C functions, so that its C++ and CUDA runtimes cannot meet PyTorch's.
file(GLOB layers CONFIGURE_DEPENDS layers/*.cpp)
add_library(lb_python MODULE harness.cpp ${layers})
target_link_libraries(lb_python PRIVATE lb_cli OpenMP::OpenMP_CXX)
target_link_options(lb_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/harness.map)
set_target_properties(lb_python PROPERTIES OUTPUT_NAME harness LIBRARY_OUTPUT_DIRECTORY ${package})
add_dependencies(latticebench lb_python)
