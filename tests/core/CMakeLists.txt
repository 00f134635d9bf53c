cct_test(core)
