cct_sources(sources .)
add_library(cct_opinfo SHARED ${sources})
cct_compile(cct_opinfo quick)
target_include_directories(cct_opinfo PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(cct_opinfo PRIVATE CCT_VERIFIED_ON="2.8,2.14,2.15")
target_link_libraries(cct_opinfo PUBLIC cct)
# Nothing refers to the entries: they register themselves when the library is loaded.
target_link_options(cct_opinfo INTERFACE LINKER:--no-as-needed)

# As one unit, so that torch::nn's headers are parsed once.
cct_sources(module_sources modules)
set_source_files_properties(${module_sources} PROPERTIES UNITY_GROUP modules)
cct_sources(contract_sources contract)
set_source_files_properties(${contract_sources} PROPERTIES UNITY_GROUP contract)
set_target_properties(cct_opinfo PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
