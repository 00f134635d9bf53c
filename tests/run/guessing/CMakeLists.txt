foreach(fixture operators rare instrumented toy_only)
  add_library(guessed_${fixture} SHARED fixtures/${fixture}.cpp)
  cct_compile(guessed_${fixture} quick)
endforeach()
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  set(coverage inline-8bit-counters,pc-table,no-prune,trace-cmp)
else()
  set(coverage trace-pc,trace-cmp)
endif()
target_compile_options(guessed_instrumented PRIVATE -fsanitize-coverage=${coverage})

cct_test(guessing)
set_tests_properties(guessing PROPERTIES COST 90)
target_compile_definitions(guessing_test PRIVATE CCT_PROGRAM="$<TARGET_FILE:cct_cli>"
                           CCT_OPERATORS="$<TARGET_FILE:guessed_operators>"
                           CCT_TOY_ONLY="$<TARGET_FILE:guessed_toy_only>"
                           CCT_TOY_DEVICE="$<TARGET_FILE:toy_device>"
                           CCT_RARE="$<TARGET_FILE:guessed_rare>"
                           CCT_INSTRUMENTED="$<TARGET_FILE:guessed_instrumented>")
if(CCT_SANITIZERS)
  target_compile_definitions(guessing_test PRIVATE CCT_SANITIZED)
endif()
add_dependencies(guessing_test cct_cli guessed_operators guessed_rare guessed_instrumented
                 guessed_toy_only toy_device)
target_link_libraries(guessed_toy_only PRIVATE toy_device)
