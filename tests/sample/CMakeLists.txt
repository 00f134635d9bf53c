cct_test(sample)
