# cct_needs(<glob of test names> <target>...): what tools/test builds if only such tests are to run.
# A test that no glob matches needs everything.
set(needs_file ${PROJECT_BINARY_DIR}/test_needs.txt)
file(WRITE ${needs_file} "")
function(cct_needs)
  list(JOIN ARGV " " line)
  file(APPEND ${needs_file} "${line}\n")
endfunction()

# cct_test(<area> [<library>...]): the sources in the calling folder as `<area>_test`, one ctest entry.
function(cct_test area)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${area}_test ${sources})
  cct_compile(${area}_test quick)
  cct_unite(${area}_test)
  cct_needs(${area} ${area}_test)
  target_include_directories(${area}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${area}_test PRIVATE cct_internal GTest::gmock GTest::gtest_main ${ARGN})
  add_test(NAME ${area} COMMAND ${area}_test WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${area} PROPERTIES LABELS unit)
endfunction()

# The folders mirror those of src/.
file(GLOB areas CONFIGURE_DEPENDS */CMakeLists.txt checks/*/CMakeLists.txt report/*/CMakeLists.txt
     run/*/CMakeLists.txt)
foreach(area IN LISTS areas)
  cmake_path(GET area PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
add_subdirectory(${PROJECT_SOURCE_DIR}/tools/scoring ${PROJECT_BINARY_DIR}/tools/scoring)
