cct_test(base)
