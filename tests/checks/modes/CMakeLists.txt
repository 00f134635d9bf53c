cct_test(modes)
