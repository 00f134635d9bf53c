# Not in the top folder, whose CMakeFiles a fresh configuration deletes.
foreach(kind fast quick)
  file(CONFIGURE OUTPUT pch_${kind}.cpp CONTENT "")
  add_library(cct_pch_${kind} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/pch_${kind}.cpp)
  target_link_libraries(cct_pch_${kind} PRIVATE cct_settings)
  target_compile_options(cct_pch_${kind} PRIVATE "${CCT_FLAGS_${kind}}")
  target_precompile_headers(cct_pch_${kind} PRIVATE ${CCT_PRECOMPILED})
endforeach()

set(cct_private_libraries ${CCT_ABSEIL} CLI11::CLI11 cpptrace::cpptrace ${CMAKE_DL_LIBS})

cct_sources(fast_sources base subject intercept wrapper exec compare sample search checks run report
            fuzz)
# What a run of the default checks spends no time in.
cct_sources(quick_sources checks/compiled checks/device checks/dynamo checks/reference checks/saved
            checks/stages checks/torchscript pipeline)
file(GLOB quick_files subject/flag*.cpp subject/rule_book.cpp
     exec/device.cpp exec/lazy.cpp exec/module.cpp
     checks/verify.cpp report/cpp_literals.cpp report/demonstrations.cpp report/python_script.cpp
     report/repository.cpp report/reproducer.cpp)
list(APPEND quick_sources ${quick_files})
list(REMOVE_ITEM fast_sources ${quick_sources})

# Writes NAME.inc, which holds the file as a string literal.
function(cct_embed name path)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
endfunction()
cct_embed(demonstrations report/demonstrations.py)
cct_embed(rules ${PROJECT_SOURCE_DIR}/docs/reference/rules.md)

foreach(kind fast quick)
  add_library(cct_${kind}_objects OBJECT ${${kind}_sources})
  cct_compile(cct_${kind}_objects ${kind})
  cct_unite(cct_${kind}_objects)
  target_include_directories(cct_${kind}_objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(cct_${kind}_objects PRIVATE ${cct_private_libraries})
endforeach()

if(CCT_FUZZERS)
  # Only the readers guide libFuzzer. Unlike -fsanitize=fuzzer-no-link, this suits the same header.
  set(readers ${fast_sources})
  list(FILTER readers INCLUDE REGEX "/src/(base/json|sample/|run/expectations/)")
  set_source_files_properties(${readers} PROPERTIES
    COMPILE_OPTIONS -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
  # libFuzzer has its own hooks for that.
  set_source_files_properties(search/instrumentation.cpp PROPERTIES COMPILE_DEFINITIONS CCT_NO_HOOKS)
endif()

# Shared, so that a library given to --load sees the same registry and dispatcher registrations.
# The optimized objects come first, because the linker keeps the first copy of an inline function.
add_library(cct SHARED $<TARGET_OBJECTS:cct_fast_objects> $<TARGET_OBJECTS:cct_quick_objects>)
target_link_libraries(cct PRIVATE cct_settings)
target_link_options(cct PRIVATE ${CCT_HIDE_INLINE_COPIES} LINKER:-Bsymbolic-functions
                        INTERFACE ${CCT_SANITIZERS})
# For pip's libtorch_cuda.so, the linker finds the system's NCCL before the one that it will load.
target_link_options(cct INTERFACE LINKER:--allow-shlib-undefined)
target_compile_features(cct PUBLIC cxx_std_20)
target_include_directories(cct PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(cct PUBLIC torch PRIVATE ${cct_private_libraries})

# What our own executables link to reach the headers under src/.
add_library(cct_internal INTERFACE)
target_include_directories(cct_internal INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(cct_internal INTERFACE cct ${cct_private_libraries})
