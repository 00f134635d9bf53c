cct_test(compiled)
set(examples comparison compiled stages)
list(TRANSFORM examples REPLACE .+ ${PROJECT_SOURCE_DIR}/docs/examples/\\0.cpp)
target_sources(compiled_test PRIVATE ${examples})
cct_unite(compiled_test)

target_compile_definitions(compiled_test PRIVATE CCT_PROGRAM="$<TARGET_FILE:cct_cli>")
add_dependencies(compiled_test cct_cli)
