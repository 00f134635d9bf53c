cct_test(meta)
