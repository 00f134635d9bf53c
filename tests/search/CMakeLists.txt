cct_test(search)
