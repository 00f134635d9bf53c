cct_test(compiled)
set(examples comparison compiled stages)
list(TRANSFORM examples REPLACE .+ ${PROJECT_SOURCE_DIR}/docs/examples/\\0.cpp)
target_sources(compiled_test PRIVATE ${examples})

# These need the headers of torch::nn or the JIT, which are then parsed once.
set_source_files_properties(${examples} stages_test.cpp verify_test.cpp command_test.cpp
                            PROPERTIES UNITY_GROUP models)
set_target_properties(compiled_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

target_compile_definitions(compiled_test PRIVATE CCT_PROGRAM="$<TARGET_FILE:cct_cli>")
add_dependencies(compiled_test cct_cli)
