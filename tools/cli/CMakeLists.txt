cct_sources(sources .)
add_executable(cct_cli ${sources})
set_target_properties(cct_cli PROPERTIES OUTPUT_NAME cct)
cct_compile(cct_cli quick)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS CCT_VERSION="${PROJECT_VERSION}")
# The parser needs nothing of LibTorch, and compiles sooner without it.
set_source_files_properties(parser.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
# A check makes millions of small allocations. Linked first, jemalloc serves the whole process.
find_library(CCT_JEMALLOC jemalloc)
if(CCT_JEMALLOC AND NOT CCT_SANITIZERS)
  target_link_libraries(cct_cli PRIVATE ${CCT_JEMALLOC})
endif()
target_link_libraries(cct_cli PRIVATE cct_internal cct_opinfo CLI11::CLI11)
