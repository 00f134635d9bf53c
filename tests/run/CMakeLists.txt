cct_test(run)
