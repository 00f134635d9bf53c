cct_test(cli)
set_tests_properties(cli PROPERTIES COST 50)
target_compile_definitions(cli_test PRIVATE CCT_PROGRAM="$<TARGET_FILE:cct_cli>"
                           CCT_FIXTURES="$<TARGET_FILE_DIR:cli_planted>")
add_dependencies(cli_test cct_cli)

foreach(name planted foreign clashing unruly)
  add_library(cli_${name} SHARED fixtures/${name}.cpp)
  cct_compile(cli_${name} quick)
  target_link_libraries(cli_${name} PRIVATE cct)
  add_dependencies(cli_test cli_${name})
endforeach()

# Libraries whose run path leads to what looks like LibTorch 1.13. One needs none of its C++.
set(old_torch ${CMAKE_CURRENT_BINARY_DIR}/old_torch)
file(CONFIGURE OUTPUT ${old_torch}/lib/libc10.so CONTENT "")
file(CONFIGURE OUTPUT ${old_torch}/include/torch/csrc/api/include/torch/version.h
     CONTENT "#define TORCH_VERSION_MAJOR 1\n#define TORCH_VERSION_MINOR 13\n")
file(CONFIGURE OUTPUT old.cpp CONTENT "#include <string>
namespace c10 { std::string demangle(const char*); }
std::string name() { return c10::demangle(\"i\"); }\n")
file(CONFIGURE OUTPUT stable.cpp CONTENT "")
foreach(name old stable)
  add_library(cli_${name} SHARED ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  set_target_properties(cli_${name} PROPERTIES BUILD_RPATH ${old_torch}/lib)
  add_dependencies(cli_test cli_${name})
endforeach()

cct_add_tests(cli_loaded_operators LOAD cli_planted PATTERNS guessed::square LABELS unit)
cct_needs(cli_loaded_operators cct_cli cli_planted)

# Some builds of an allocator export only prefixed names. Those link, and then serve nothing.
if(CCT_JEMALLOC AND NOT CCT_SANITIZERS)
  add_test(NAME allocator COMMAND sh -c
    [[LD_DEBUG=bindings "$0" --version 2>&1 | grep -q "to .*jemalloc.* symbol .malloc'"]]
    $<TARGET_FILE:cct_cli>)
  set_tests_properties(allocator PROPERTIES LABELS unit)
  cct_needs(allocator cct_cli)
endif()
