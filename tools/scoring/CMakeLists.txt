if(NOT TARGET cct_python)
  return()
endif()

add_library(scored_operators SHARED scored_operators.cpp scored_kernels.cpp)
cct_compile(scored_operators quick)

cct_needs(score cct_python scored_operators)
add_test(NAME score COMMAND ${CCT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/score.py --jobs 1
         --library $<TARGET_FILE:scored_operators> --mutants 100 --sound 40)
set_tests_properties(score PROPERTIES LABELS "unit;python" COST 60
                     ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)

cct_needs(score.kernels cct_python scored_operators)
add_test(NAME score.kernels COMMAND ${CCT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/score.py --jobs 1
         --library $<TARGET_FILE:scored_operators> --kernels --mutants 24 --sound 9)
set_tests_properties(score.kernels PROPERTIES LABELS "unit;python" COST 90
                     ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)

cct_needs(score.modes cct_python scored_operators)
add_test(NAME score.modes COMMAND ${CCT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/score.py --jobs 1
         --library $<TARGET_FILE:scored_operators> --modes --mutants 15 --sound 5)
set_tests_properties(score.modes PROPERTIES LABELS "unit;python"
                     ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
