cct_test(vmap)
