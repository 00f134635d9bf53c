cct_test(wrapper)
