# Finds what cct is built on. A project that embeds cct may have provided some of it already, and
# whatever is missing but LibTorch is fetched.

set(CCT_OLDEST_TORCH 2.8)

if(CCT_PYTHON)
  # -E looks past the folders in which pip isolates a build, at the PyTorch that the user has.
  execute_process(
    COMMAND ${CCT_PYTHON} -E -c
            "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
    OUTPUT_VARIABLE CCT_PYTHONS_TORCH OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT CCT_PYTHONS_TORCH)
    message(FATAL_ERROR
      "cct is built for the PyTorch that you have, and ${CCT_PYTHON} has none. Install PyTorch "
      "first.")
  endif()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/CctFindTorch.cmake)
if(NOT TARGET torch)
  message(FATAL_ERROR
    "cct needs LibTorch. Add its prefix to CMAKE_PREFIX_PATH, or unset that and run tools/cct, "
    "which installs every dependency. See docs/reference/installing.md.")
endif()
string(REGEX MATCH "^[0-9]+\\.[0-9]+" CCT_TORCH_RELEASE "${Torch_VERSION}")
if(NOT CCT_TORCH_RELEASE OR CCT_TORCH_RELEASE VERSION_LESS CCT_OLDEST_TORCH)
  message(FATAL_ERROR
    "cct needs LibTorch ${CCT_OLDEST_TORCH} or later, but found ${Torch_VERSION} in ${Torch_DIR}.")
endif()

include(${CMAKE_CURRENT_LIST_DIR}/CctFetch.cmake)

# cct_require(<package> <a target that it defines>). A wheel must need no library of this machine's.
macro(cct_require package target)
  if(NOT TARGET ${target} AND NOT CCT_IS_WHEEL)
    find_package(${package} CONFIG QUIET)
  endif()
  if(NOT TARGET ${target})
    cmake_language(CALL cct_fetch_${package})
  endif()
endmacro()

set(CCT_ABSEIL absl::cleanup absl::flat_hash_map absl::flat_hash_set absl::statusor absl::str_format
    absl::strings)
cct_require(absl absl::statusor)
cct_require(CLI11 CLI11::CLI11)
cct_require(cpptrace cpptrace::cpptrace)
# LibTorch's own headers include it. The tests use it as a second opinion on the JSON that cct writes.
cct_require(nlohmann_json nlohmann_json::nlohmann_json)
if(NOT CCT_IS_WHEEL)
  cct_require(GTest GTest::gmock)
endif()
# By its headers, since its CMake package differs from one distribution to the next. Release 1.1.0
# is too old, and lacks this one.
if(NOT CCT_IS_WHEEL)
  find_path(CCT_RAPIDJSON_DIR rapidjson/uri.h)
endif()
if(NOT CCT_RAPIDJSON_DIR)
  cct_fetch_RapidJSON()
endif()
