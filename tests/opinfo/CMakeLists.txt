file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(opinfo_test ${PROJECT_SOURCE_DIR}/src/gtest/main.cpp ${sources})
cct_compile(opinfo_test quick)
cct_add_tests(opinfo_test LIBRARIES cct_gtest cct_opinfo LABELS opinfo)
