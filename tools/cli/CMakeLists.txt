# The commands, which `python -m cct` has too.
cct_sources(sources .)
list(FILTER sources EXCLUDE REGEX "/main.cpp$")
add_library(cct_commands OBJECT ${sources})
cct_compile(cct_commands quick)
cct_unite(cct_commands)
target_compile_definitions(cct_commands PRIVATE CCT_VERSION="${PROJECT_VERSION}")
target_include_directories(cct_commands INTERFACE ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(cct_commands PUBLIC cct_internal cct_opinfo)

add_executable(cct_cli main.cpp)
set_target_properties(cct_cli PROPERTIES OUTPUT_NAME cct)
cct_compile(cct_cli quick)
# A check makes millions of small allocations. Linked first, jemalloc serves the whole process.
find_library(CCT_JEMALLOC jemalloc)
if(CCT_JEMALLOC AND NOT CCT_SANITIZERS)
  target_link_libraries(cct_cli PRIVATE ${CCT_JEMALLOC})
endif()
target_link_libraries(cct_cli PRIVATE cct_commands)
