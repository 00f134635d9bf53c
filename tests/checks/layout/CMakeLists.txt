cct_test(layout)
