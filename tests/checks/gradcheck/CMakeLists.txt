cct_test(gradcheck)
