cct_test(cli)
target_compile_definitions(cli_test PRIVATE CCT_PROGRAM="$<TARGET_FILE:cct_cli>"
                           CCT_FIXTURES="$<TARGET_FILE_DIR:cli_planted>")
add_dependencies(cli_test cct_cli)

foreach(name planted foreign clashing)
  add_library(cli_${name} SHARED fixtures/${name}.cpp)
  cct_compile(cli_${name} quick)
  target_link_libraries(cli_${name} PRIVATE cct)
  add_dependencies(cli_test cli_${name})
endforeach()

cct_add_tests(cli_loaded_operators LOAD cli_planted PATTERNS guessed::square LABELS unit)
