cct_test(compare)
