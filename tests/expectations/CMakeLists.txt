cct_test(expectations)
