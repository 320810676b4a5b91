# Builds plugins/lib<name>.so, which sees nothing of the project but its public header.
function(latticebench_plugin name source)
  cmake_parse_arguments(PLUGIN "" "" "DEFINES" ${ARGN})
  add_library(plugin_${name} MODULE ${source})
  target_include_directories(plugin_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(plugin_${name} PRIVATE ${PLUGIN_DEFINES})
  target_compile_options(plugin_${name} PRIVATE ${LATTICEBENCH_COMPILE_OPTIONS})
  set_target_properties(plugin_${name} PROPERTIES OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugins)
  add_dependencies(plugins plugin_${name})
endfunction()

add_custom_target(plugins)
latticebench_plugin(example_cpu plugin_cpu.c)
if(LATTICEBENCH_HAS_CUDA)
  latticebench_plugin(example_cuda plugin_cuda.cu)
endif()
install(FILES plugin_cpu.c plugin_cuda.cu plugin_torch.py plugin_triton.py DESTINATION share/latticebench/examples)
