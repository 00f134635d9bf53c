cct_sources(sources .)
add_library(cct_opinfo SHARED ${sources})
cct_compile(cct_opinfo quick)
cct_unite(cct_opinfo)
target_include_directories(cct_opinfo PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(cct_opinfo PRIVATE CCT_VERIFIED_ON="2.8,2.14,2.15,2.16")
target_link_libraries(cct_opinfo PUBLIC cct)
# Nothing refers to the entries: they register themselves when the library is loaded.
target_link_options(cct_opinfo INTERFACE LINKER:--no-as-needed)
