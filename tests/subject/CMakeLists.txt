cct_test(subject)
