# The command line writes reproducers at build time, and they are compiled as a user would.
add_library(reproducer_planted SHARED planted/planted.cpp)
cct_compile(reproducer_planted quick)
target_link_libraries(reproducer_planted PRIVATE cct)

set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(sources planted.square-vector-float32.backward.cpp
            planted.everything-odd-float32.describe.cpp
            planted_lambda-vector-float32.operator.cpp)
list(TRANSFORM sources PREPEND ${folder}/)
add_custom_command(OUTPUT ${sources}
  COMMAND sh -c "\"$@\" > /dev/null; test $? = 1" sh
          $<TARGET_FILE:cct_cli> check planted* --load $<TARGET_FILE:reproducer_planted>
          --checks operator,backward,describe --seed 7 --repro ${folder} --json ${folder}.json
  DEPENDS cct_cli reproducer_planted
  VERBATIM)
add_executable(generated_reproducers ${sources})
cct_compile(generated_reproducers quick)
target_link_libraries(generated_reproducers PRIVATE cct GTest::gtest_main ${CMAKE_DL_LIBS})

cct_test(reproducer)
add_dependencies(reproducer_test generated_reproducers)
target_compile_definitions(reproducer_test PRIVATE
  GENERATED="${folder}" REPRODUCERS="$<TARGET_FILE:generated_reproducers>"
  PLANTED="$<TARGET_FILE:reproducer_planted>" CCT="$<TARGET_FILE:cct_cli>")
