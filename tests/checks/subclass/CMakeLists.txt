cct_test(subclass)
