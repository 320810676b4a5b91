latticebench_tests(kernels_gpu USES lb_library_contract)
set(table ${PROJECT_SOURCE_DIR}/results/h100/tuning.json)
set(header ${CMAKE_CURRENT_BINARY_DIR}/stored_table.inc)
add_custom_command(OUTPUT ${header} COMMAND latticebench export ${table} -o ${header} DEPENDS latticebench ${table})
target_sources(test_kernels_gpu PRIVATE late_copy.cu ${header})
target_include_directories(test_kernels_gpu PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# The look-up is a template, and is timed as a program would compile it.
set_source_files_properties(library_test.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_UNITY_BUILD_INCLUSION ON)

# The driver then takes the build's oldest code, if it has any.
add_test(NAME kernels_portable_gpu COMMAND test_kernels_gpu [portable])
set_tests_properties(kernels_portable_gpu PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT CUDA_FORCE_PTX_JIT=1)
