cct_test(report)
