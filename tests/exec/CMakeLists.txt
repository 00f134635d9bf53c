cct_test(exec)
