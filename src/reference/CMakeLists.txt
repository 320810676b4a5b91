latticebench_module(reference APART *.cpp USES lb_core OpenMP::OpenMP_CXX)
# Fused multiply-adds double the rate of the matrix kernels.
target_compile_options(lb_reference PRIVATE -ffp-contract=fast)
