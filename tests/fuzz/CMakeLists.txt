add_library(fuzz_planted MODULE planted/operators.cpp)
cct_compile(fuzz_planted quick)
target_link_libraries(fuzz_planted PRIVATE cct)

cct_test(fuzz cct_opinfo)
set_tests_properties(fuzz PROPERTIES COST 50)
add_dependencies(fuzz_test cct_cli fuzz_planted toy_device)

# The test `fuzz_source` has the fuzzer write this source, and then builds and runs it.
set(source ${CMAKE_CURRENT_BINARY_DIR}/finding.cpp)
if(NOT EXISTS ${source})
  file(WRITE ${source} "#error The test fuzz_source writes this file.\n")
endif()
add_executable(fuzz_finding EXCLUDE_FROM_ALL ${source})
cct_compile(fuzz_finding quick)
target_link_libraries(fuzz_finding PRIVATE cct ${CMAKE_DL_LIBS})
set_target_properties(fuzz_finding PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_test(NAME fuzz_source COMMAND ${CMAKE_COMMAND}
  -DCCT=$<TARGET_FILE:cct_cli> -DPLANTED=$<TARGET_FILE:fuzz_planted> -DSOURCE=${source}
  -DBUILD=${PROJECT_BINARY_DIR} -DFINDING=$<TARGET_FILE:fuzz_finding>
  -P ${CMAKE_CURRENT_SOURCE_DIR}/source_test.cmake)
set_tests_properties(fuzz_source PROPERTIES LABELS unit RUN_SERIAL ON)
cct_needs(fuzz_source cct_cli fuzz_planted)
