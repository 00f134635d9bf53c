cmake_minimum_required(VERSION 3.25)
project(cct VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A composite compliance, gradient and parity checker for LibTorch")

option(CCT_BUILD_TESTS "Build cct's own tests" ${PROJECT_IS_TOP_LEVEL})
option(CCT_INSTALL "Add the install and package targets" ${PROJECT_IS_TOP_LEVEL})
option(CCT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(CCT_FUZZERS "Build the libFuzzer targets (needs Clang, and implies CCT_SANITIZE)" OFF)
set(CCT_PYTHON "" CACHE FILEPATH "A Python with the same PyTorch, to build the Python package for")

set(CCT_IS_WHEEL OFF)
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  set(CCT_IS_WHEEL ON)
  execute_process(COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tools/packaging/users_torch.py
                  OUTPUT_VARIABLE CCT_PYTHON OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
endif()

# Few where cct's sources are edited, so that an edit rebuilds in seconds. Otherwise whole layers.
if(DEFINED ENV{CCT_FILES_IN_UNIT})
  set(files_in_unit $ENV{CCT_FILES_IN_UNIT})
elseif(PROJECT_IS_TOP_LEVEL AND NOT CCT_IS_WHEEL)
  set(files_in_unit 6)
else()
  set(files_in_unit 100)
endif()
set(CCT_FILES_IN_UNIT ${files_in_unit} CACHE STRING "How many sources are compiled as one, at most")

list(PREPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/tools/cmake)
include(CctDependencies)
include(CctTargets)
include(CctAddTests)

add_subdirectory(src)
add_subdirectory(opinfo)
add_subdirectory(tools/cli)
if(CCT_PYTHON)
  add_subdirectory(src/python)
endif()
# A wheel holds the Python package alone.
if(CCT_IS_WHEEL)
  return()
endif()

add_subdirectory(src/gtest)
include(CctExports)

if(CCT_INSTALL)
  include(CctInstall)
endif()

if(CCT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
