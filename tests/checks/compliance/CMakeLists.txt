cct_test(compliance)
