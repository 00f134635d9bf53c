add_library(guessed_operators SHARED fixtures/operators.cpp)
cct_compile(guessed_operators quick)

cct_test(guessed)
target_compile_definitions(guessed_test PRIVATE CCT_PROGRAM="$<TARGET_FILE:cct_cli>"
                           CCT_OPERATORS="$<TARGET_FILE:guessed_operators>")
add_dependencies(guessed_test cct_cli guessed_operators)
