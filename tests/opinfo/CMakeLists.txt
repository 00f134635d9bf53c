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
cct_needs(opinfo_test* opinfo_test)
cct_needs(opinfo.* cct_cli)

# The program names its families, and tools/test must know them before it has built that.
file(CONFIGURE OUTPUT planned_families.cmake @ONLY CONTENT [[
if(DEFINED ENV{CCT_PLANNING})
  file(GLOB_RECURSE sources "@PROJECT_SOURCE_DIR@/opinfo/*.cpp")
  foreach(source IN LISTS sources)
    file(STRINGS "${source}" lines REGEX "^CCT_REGISTER")
    foreach(line IN LISTS lines)
      string(REGEX REPLACE "^[^(]*[(]([^,]*),.*" "\\1" family "${line}")
      add_test(opinfo_test.${family} false)
      set_tests_properties(opinfo_test.${family} PROPERTIES LABELS "cct;opinfo_test;opinfo;${family}")
    endforeach()
  endforeach()
endif()
]])
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES
             ${CMAKE_CURRENT_BINARY_DIR}/planned_families.cmake)
