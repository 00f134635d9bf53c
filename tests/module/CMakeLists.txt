cct_test(module)
