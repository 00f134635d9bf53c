add_library(guessed_operators SHARED fixtures/operators.cpp)
cct_compile(guessed_operators quick)

cct_test(guessing)
target_compile_definitions(guessing_test PRIVATE CCT_PROGRAM="$<TARGET_FILE:cct_cli>"
                           CCT_OPERATORS="$<TARGET_FILE:guessed_operators>")
add_dependencies(guessing_test cct_cli guessed_operators)
