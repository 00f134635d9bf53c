# Static, so that it shares the program's copy of GoogleTest however that is linked. All that needs
# our private dependencies is in pipeline/suite.cpp.
add_library(cct_gtest STATIC matchers.cpp run_tests.cpp)
cct_compile(cct_gtest quick)
target_link_libraries(cct_gtest PUBLIC cct GTest::gmock GTest::gtest)

add_library(cct_gtest_main STATIC main.cpp)
cct_compile(cct_gtest_main quick)
target_link_libraries(cct_gtest_main PUBLIC cct_gtest)
