latticebench_tests(variants_gpu USES lb_fault_examples)
add_test(NAME variants_huge_gpu COMMAND test_variants_gpu [huge])
set_tests_properties(variants_huge_gpu PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 RUN_SERIAL ON)
