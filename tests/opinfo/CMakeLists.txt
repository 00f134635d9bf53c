file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(opinfo_test ${PROJECT_SOURCE_DIR}/src/gtest/main.cpp ${sources})
cct_compile(opinfo_test quick)
# Under the sanitizers, the gradcheck of a whole transformer outlasts the usual limit.
if(CCT_SANITIZERS)
  set(patience --cct_timeout=1200)
endif()
cct_add_tests(opinfo_test LIBRARIES cct_gtest cct_opinfo ARGS ${patience} LABELS opinfo)

# The checks that are not among the default ones.
add_test(NAME opinfo.compiled COMMAND cct_cli check --checks compiled --jobs 1)
add_test(NAME opinfo.stages COMMAND cct_cli check --checks stages --jobs 1)
if(CCT_TORCH_RELEASE VERSION_LESS 2.14)
  set(expected_on_lazy nn.*)
endif()
add_test(NAME opinfo.lazy COMMAND cct_cli check ${expected_on_lazy} --checks device --device lazy --jobs 1)
set_tests_properties(opinfo.compiled opinfo.stages opinfo.lazy PROPERTIES LABELS opinfo COST 90)
