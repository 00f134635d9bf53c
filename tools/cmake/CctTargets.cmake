# How cct's own code is compiled. These are plain variables, so they end with cct's directory and
# never reach a project that embeds it.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET)
set(CMAKE_UNITY_BUILD OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

find_program(CCT_CCACHE ccache)
if(CCT_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
      CCACHE_DEPEND=1 ${CCT_CCACHE})
endif()

# Older releases export Tensor::const_data_ptr under a name that Clang 18 and later spell otherwise.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 18
   AND CCT_TORCH_RELEASE VERSION_LESS 2.14)
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_LIBRARIES torch)
  set(symbol _ZNK2at10TensorBase14const_data_ptrIfLi0EEEPKT_v)
  check_cxx_source_compiles("extern \"C\" void ${symbol}(); int main() { ${symbol}(); }"
                            CCT_TORCH_HAS_OLD_MANGLING)
  unset(CMAKE_REQUIRED_LIBRARIES)
  if(CCT_TORCH_HAS_OLD_MANGLING)
    add_compile_options(-fclang-abi-compat=17)
  endif()
endif()

add_library(cct_settings INTERFACE)
target_include_directories(cct_settings INTERFACE
  ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_include_directories(cct_settings SYSTEM INTERFACE ${CCT_RAPIDJSON_DIR})
target_compile_options(cct_settings INTERFACE -Wall -Wextra
  "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>"
  $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)
target_link_libraries(cct_settings INTERFACE torch)
# Not among the settings, whose link options pass through a static library to its users.
set(CCT_HIDE_INLINE_COPIES "LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/symbols.map")
# Whoever uses the precompiled header needs the macros and paths that it was made with.
set(CCT_PRECOMPILED <pch.h>)
set(precompiled_libraries absl::base nlohmann_json::nlohmann_json)
if(TARGET GTest::gmock)
  list(APPEND CCT_PRECOMPILED <gmock/gmock.h>)
  list(APPEND precompiled_libraries GTest::gmock)
endif()
foreach(library IN LISTS precompiled_libraries)
  target_compile_definitions(cct_settings INTERFACE
    $<TARGET_PROPERTY:${library},INTERFACE_COMPILE_DEFINITIONS>)
  target_include_directories(cct_settings SYSTEM INTERFACE
    $<TARGET_PROPERTY:${library},INTERFACE_INCLUDE_DIRECTORIES>)
endforeach()

# Targets that share a precompiled header must share its flags. There are two sets: `fast` for the
# code that every run goes through, and `quick`, which compiles in a third of the time, for the
# rest. A build type replaces both, except that line tables stay: findings show source lines.
set(CCT_FLAGS_fast "$<$<CONFIG:>:-O2;-DNDEBUG>")
set(CCT_FLAGS_quick "$<$<CONFIG:>:-O0>")
if(NOT CCT_IS_WHEEL)  # Which is stripped.
  list(APPEND CCT_FLAGS_quick "$<$<NOT:$<CONFIG:Debug,RelWithDebInfo>>:-g1>")
endif()

if(CCT_FUZZERS AND NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "CCT_FUZZERS needs Clang, whose runtime has libFuzzer.")
endif()
if(CCT_SANITIZE OR CCT_FUZZERS)
  set(CCT_SANITIZERS -fsanitize=address,undefined)
  target_compile_options(cct_settings INTERFACE
    ${CCT_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(cct_settings INTERFACE ${CCT_SANITIZERS})
  set(CCT_FLAGS_fast "$<$<CONFIG:>:-O1;-g1>")
  list(PREPEND CCT_PRECOMPILED <uninstrumented_abseil.h>)
endif()

# cct_compile(<target> fast|quick)
function(cct_compile target kind)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:cct_settings>)
  target_compile_options(${target} PRIVATE "${CCT_FLAGS_${kind}}")
  target_link_options(${target} PRIVATE ${CCT_HIDE_INLINE_COPIES})
  target_precompile_headers(${target} REUSE_FROM cct_pch_${kind})
  # An executable would be compiled with -fPIE, which the header was not.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF DEFINE_SYMBOL "")
  target_compile_options(${target} PRIVATE -fPIC)
endfunction()

# cct_unite(<target>): compiles the target's sources together, CCT_FILES_IN_UNIT at most, and each
# layer of src/ apart. A unit pays for LibTorch's templates once, which costs more than most files'
# own code. So two sources of a layer must not have the same private name, as tools/lint checks.
function(cct_unite target)
  get_target_property(sources ${target} SOURCES)
  set(layers "")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE path)
    string(REGEX REPLACE "^(src/)?([^/]+)/.*" "\\2" layer ${path})
    list(APPEND layers ${layer})
    list(APPEND in_${layer} ${source})
  endforeach()
  list(REMOVE_DUPLICATES layers)
  foreach(layer IN LISTS layers)
    list(LENGTH in_${layer} count)
    math(EXPR units "(${count} + ${CCT_FILES_IN_UNIT} - 1) / ${CCT_FILES_IN_UNIT}")
    set(place 0)
    foreach(source IN LISTS in_${layer})
      math(EXPR unit "${place} * ${units} / ${count}")
      math(EXPR place "${place} + 1")
      if(units LESS count)
        set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${layer}_${unit})
      endif()
    endforeach()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# cct_sources(<variable> <folder>...): every source under the folders, so that a new file needs no
# line here.
function(cct_sources variable)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()
