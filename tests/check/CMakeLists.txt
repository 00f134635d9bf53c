cct_test(check)
