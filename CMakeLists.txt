cmake_minimum_required(VERSION 3.25)
project(cct VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A composite compliance, gradient and parity checker for LibTorch")

option(CCT_BUILD_TESTS "Build cct's own tests" ${PROJECT_IS_TOP_LEVEL})

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/tools/cmake)
include(CctDependencies)
include(CctTargets)

add_subdirectory(src)
add_subdirectory(opinfo)
add_subdirectory(tools/cli)

if(CCT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
