cct_test(gtest cct_gtest)

add_executable(gtest_planted fixtures/own_tests.cpp)
cct_compile(gtest_planted quick)
target_include_directories(gtest_planted PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(gtest_planted PRIVATE cct_gtest_main cli_planted toy_device)
target_link_options(gtest_planted PRIVATE LINKER:--no-as-needed)

target_compile_definitions(gtest_test PRIVATE CCT_PROGRAM="$<TARGET_FILE:gtest_planted>")
add_dependencies(gtest_test gtest_planted)
