# A user's project: a library of operators, checked with an installed or a fetched cct.
cmake_minimum_required(VERSION 3.25)
project(shapes CXX)
enable_testing()

if(CCT_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(cct GIT_REPOSITORY ${CCT_GIT_URL} GIT_TAG ${CCT_GIT_TAG})
  FetchContent_MakeAvailable(cct)
else()
  find_package(cct 0.1 REQUIRED)
endif()

add_library(shapes SHARED shapes.cpp)
target_compile_features(shapes PRIVATE cxx_std_20)
target_link_libraries(shapes PRIVATE torch)

cct_add_tests(shapes_test SOURCES shapes_test.cpp LIBRARIES shapes)
cct_add_tests(shapes_from_schema LOAD shapes PATTERNS shapes::cube)

add_test(NAME fault_is_found
         COMMAND cct::cli check --load $<TARGET_FILE:shapes> shapes::cube_in_place --checks backward)
set_tests_properties(fault_is_found PROPERTIES PASS_REGULAR_EXPRESSION "FAIL.*inplace_into_plain")

# cct brings no tests and no settings of its own into this project.
foreach(setting CCT_BUILD_TESTS CMAKE_CXX_STANDARD CMAKE_CXX_COMPILER_LAUNCHER
                CMAKE_POSITION_INDEPENDENT_CODE CMAKE_RUNTIME_OUTPUT_DIRECTORY CPACK_GENERATOR)
  if(${setting} AND NOT DEFINED ENV{${setting}})
    message(FATAL_ERROR "cct set ${setting} to ${${setting}}")
  endif()
endforeach()
