latticebench_tests(faults_gpu USES lb_fault_examples)
add_test(NAME faults_huge_gpu COMMAND test_faults_gpu [huge])
set_tests_properties(faults_huge_gpu PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 RUN_SERIAL ON)
