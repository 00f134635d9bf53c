cct_test(schema)
