add_library(lb_kernels STATIC plan/layer.cpp)
target_include_directories(lb_kernels PUBLIC include)
target_compile_definitions(lb_kernels PUBLIC LATTICEBENCH_CPU_ONLY)
