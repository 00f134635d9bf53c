# A finding's source compiles, runs, and shows the finding that the fuzzer reported.

function(expect_finding what status output)
  if(NOT status EQUAL 1 OR NOT output MATCHES "backward: inplace_into_plain.*aten::add_.*Twice")
    message(FATAL_ERROR "${what} exited with ${status}, and printed:\n${output}")
  endif()
endfunction()

set(findings ${SOURCE}.findings)
file(REMOVE_RECURSE ${findings})
execute_process(
  COMMAND ${CCT} fuzz --load ${PLANTED} --ops planted::twice,sum,sin,mul.Tensor --checks backward
          --dtypes float32 --stop-at-first --out ${findings}
  RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
expect_finding("The fuzzer" "${status}" "${output}")

file(GLOB saved ${findings}/*.cpp)
file(COPY_FILE ${saved} ${SOURCE} ONLY_IF_DIFFERENT)
execute_process(COMMAND ${CMAKE_COMMAND} --build ${BUILD} --target fuzz_finding
                COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${FINDING} RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
expect_finding("Its source" "${status}" "${output}")
