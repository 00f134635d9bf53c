cct_test(walkthrough cct_gtest)
target_sources(walkthrough_test PRIVATE ${PROJECT_SOURCE_DIR}/docs/examples/new_formula.cpp)
