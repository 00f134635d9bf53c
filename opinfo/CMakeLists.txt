cct_sources(sources .)
add_library(cct_opinfo SHARED ${sources})
cct_compile(cct_opinfo quick)
target_include_directories(cct_opinfo PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(cct_opinfo PUBLIC cct)
# Nothing refers to the entries: they register themselves when the library is loaded.
target_link_options(cct_opinfo INTERFACE LINKER:--no-as-needed)
