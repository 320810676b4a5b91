file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cu)
add_library(lb_kernels STATIC ${sources})
target_include_directories(lb_kernels PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(lb_kernels PUBLIC CUDA::cudart_static)
target_compile_options(lb_kernels PRIVATE --expt-relaxed-constexpr -Xcompiler=-Wall,-Wextra
                       $<$<BOOL:${LATTICEBENCH_WERROR}>:--Werror=all-warnings -Xcompiler=-Werror>)
set_target_properties(lb_kernels PROPERTIES UNITY_BUILD OFF POSITION_INDEPENDENT_CODE ON)
