file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(opinfo_test ${PROJECT_SOURCE_DIR}/src/gtest/main.cpp ${sources})
cct_compile(opinfo_test quick)
# Under the sanitizers, the gradcheck of a whole transformer outlasts the usual limit.
if(CCT_SANITIZERS)
  set(patience --cct_timeout=1200)
endif()
cct_add_tests(opinfo_test LIBRARIES cct_gtest cct_opinfo ARGS ${patience} LABELS opinfo)
