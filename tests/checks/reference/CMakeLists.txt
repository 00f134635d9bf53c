cct_test(reference)
