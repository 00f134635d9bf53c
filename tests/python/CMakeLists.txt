if(NOT TARGET cct_python)
  return()
endif()

# A Python extension, and a library that a package adds kernels to, as users ship them.
set(fixtures ${CMAKE_CURRENT_BINARY_DIR}/fixtures)
add_library(python_package_library MODULE fixtures/half_native.cpp)
add_library(python_extension MODULE fixtures/half_native.cpp)
target_compile_definitions(python_extension PRIVATE IS_PYTHON_EXTENSION)
foreach(library python_package_library python_extension)
  cct_compile(${library} quick)
endforeach()
set_target_properties(python_package_library PROPERTIES
  PREFIX "" OUTPUT_NAME _ops LIBRARY_OUTPUT_DIRECTORY ${fixtures}/half_native)
set_target_properties(python_extension PROPERTIES
  PREFIX "" OUTPUT_NAME extension LIBRARY_OUTPUT_DIRECTORY ${fixtures})
configure_file(fixtures/half_native.py ${fixtures}/half_native/__init__.py COPYONLY)

cct_needs(python.manual cct_python ${CCT_PUBLIC_TARGETS})
cct_needs(python.* cct_python cct_cli python_package_library python_extension toy_device)
# The other checks meet the same kernels as in a C++ process.
add_test(NAME python.registry COMMAND ${CCT_PYTHON} -m cct check --checks meta --jobs 1)
set_tests_properties(python.registry PROPERTIES LABELS "opinfo;python" COST 40
                     ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)

add_test(NAME python.sound_subclass COMMAND ${CCT_PYTHON} -m cct check --jobs 1
         --subclass subclasses:Holder --unwrap subclasses:unwrap)
set_tests_properties(python.sound_subclass PROPERTIES LABELS "opinfo;python" COST 80
                     ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python:${CMAKE_CURRENT_SOURCE_DIR})

file(GLOB tests CONFIGURE_DEPENDS test_*.py)
foreach(test IN LISTS tests)
  cmake_path(GET test STEM stem)
  string(REGEX REPLACE ^test_ python. name ${stem})
  add_test(NAME ${name} COMMAND ${CCT_PYTHON} -m pytest -q -ra -p no:cacheprovider ${test})
  set_tests_properties(${name} PROPERTIES LABELS "unit;python" COST 60 ENVIRONMENT
    "PYTHONPATH=${PROJECT_BINARY_DIR}/python:${fixtures}:${CMAKE_CURRENT_SOURCE_DIR};\
PYTEST_PLUGINS=cct.pytest_plugin;CCT_PROGRAM=$<TARGET_FILE:cct_cli>;CCT_FIXTURES=${fixtures};\
CCT_TOY_DEVICE=$<TARGET_FILE:toy_device>")
  # Inductor reads it, and cannot precompile its header with the Clang that builds cct.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT_MODIFICATION CXX=unset:)
endforeach()

set_property(TEST python.manual APPEND PROPERTY ENVIRONMENT
             CCT_BUILD=${PROJECT_BINARY_DIR} CCT_CMAKE=${CMAKE_COMMAND}
             "CMAKE_GENERATOR=${CMAKE_GENERATOR}")
set_tests_properties(python.manual PROPERTIES LABELS "build;python" COST 150)
