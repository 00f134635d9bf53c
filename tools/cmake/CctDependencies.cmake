# Finds what cct is built on. A project that embeds cct may have provided some of it already.

set(CCT_OLDEST_TORCH 2.8)
set(CCT_NEWEST_TORCH 2.14)

# cct_require(<package> <a target that it defines>)
macro(cct_require package target)
  if(NOT TARGET ${target})
    find_package(${package} CONFIG)
  endif()
  if(NOT TARGET ${target})
    message(FATAL_ERROR
      "cct needs ${package}, with its target ${target}. Add its prefix to CMAKE_PREFIX_PATH, or "
      "unset that and run tools/cct, which installs every dependency. See docs/building.md.")
  endif()
endmacro()

cct_require(Torch torch)
if(NOT Torch_VERSION)
  find_package(Torch CONFIG REQUIRED)
endif()
string(REGEX MATCH "^[0-9]+\\.[0-9]+" CCT_TORCH_RELEASE "${Torch_VERSION}")
if(NOT CCT_TORCH_RELEASE OR CCT_TORCH_RELEASE VERSION_LESS CCT_OLDEST_TORCH
   OR CCT_TORCH_RELEASE VERSION_GREATER CCT_NEWEST_TORCH)
  message(FATAL_ERROR
    "cct supports LibTorch ${CCT_OLDEST_TORCH} to ${CCT_NEWEST_TORCH}, but found "
    "${Torch_VERSION} in ${Torch_DIR}. It relies on the dispatcher's internals, which change "
    "between releases.")
endif()

cct_require(absl absl::statusor)
cct_require(GTest GTest::gmock)
cct_require(CLI11 CLI11::CLI11)
cct_require(cpptrace cpptrace::cpptrace)
# LibTorch's own headers include it. The tests use it as a second opinion on the JSON that cct writes.
cct_require(nlohmann_json nlohmann_json::nlohmann_json)
# By its headers, since its CMake package differs from one distribution to the next. Release 1.1.0
# is too old, and lacks this one.
find_path(CCT_RAPIDJSON_DIR rapidjson/uri.h)
if(NOT CCT_RAPIDJSON_DIR)
  message(FATAL_ERROR
    "cct needs the headers of RapidJSON, as of 2022 or later. Add their prefix to "
    "CMAKE_PREFIX_PATH, or unset that and run tools/cct. See docs/building.md.")
endif()
