# Downloads a library that is missing, at a pinned checksum, and builds it into cct. Sources come from
# Debian's archive or their makers, and libraries of headers alone from conda-forge.

include(FetchContent)
set(cct_debian https://deb.debian.org/debian/pool/main)
set(cct_conda_forge https://conda.anaconda.org/conda-forge/linux-64)

# _cct_declare(<name> <sha256> <url>... [<option>...])
function(_cct_declare name sha256)
  FetchContent_Declare(${name} URL_HASH SHA256=${sha256} DOWNLOAD_EXTRACT_TIMESTAMP ON URL ${ARGN})
endfunction()

# The same, and sets `source`. The caller decides how that is built.
function(_cct_download name)
  message(STATUS "cct is fetching ${name}")
  _cct_declare(${name} ${ARGN} SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(${name})
  set(source ${${name}_SOURCE_DIR} PARENT_SCOPE)
endfunction()

function(_cct_build_source name)
  set(BUILD_SHARED_LIBS OFF)
  set(CMAKE_CXX_STANDARD 20)
  set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  add_subdirectory(${source} ${FETCHCONTENT_BASE_DIR}/${name}-build SYSTEM ${ARGN})
endfunction()

# Sets `headers`.
function(_cct_download_headers name sha256 package)
  _cct_download(${name} ${sha256} ${cct_conda_forge}/${package}.conda DOWNLOAD_NAME ${package}.zip)
  if(NOT EXISTS ${source}/include)
    file(ARCHIVE_EXTRACT INPUT ${source}/pkg-${package}.tar.zst DESTINATION ${source})
  endif()
  set(headers ${source}/include PARENT_SCOPE)
endfunction()

function(cct_fetch_absl)
  _cct_download(absl 6e1aee535473414164bf83e4ebc40240dec71a4701f8a642d906e95bea1aea0c
    ${cct_debian}/a/abseil/abseil_20260526.0.orig.tar.gz
    https://github.com/abseil/abseil-cpp/releases/download/20260526.0/abseil-cpp-20260526.0.tar.gz)
  # A namespace of its own, since the process may hold another copy, as conda's PyTorch does.
  set(options ${source}/absl/base/options.h)
  file(READ ${options} text)
  if(text MATCHES "NAMESPACE_NAME lts_")
    string(REPLACE "NAMESPACE_NAME lts_" "NAMESPACE_NAME cct_lts_" text "${text}")
    file(WRITE ${options} "${text}")
  endif()
  set(ABSL_ENABLE_INSTALL OFF)
  string(APPEND CMAKE_CXX_FLAGS " -O2 -w")
  _cct_build_source(absl EXCLUDE_FROM_ALL)
endfunction()

function(cct_fetch_cpptrace)
  # cpptrace takes the first declaration of its own dependency.
  _cct_declare(libdwarf dfd24db87c354b3ba6fa72d29a481014f81768fea15ddcde96a8a938b1557c17
               ${cct_debian}/d/dwarfutils/dwarfutils_0.11.1.orig.tar.gz)
  _cct_download(cpptrace 5c9f5b301e903714a4d01f1057b9543fa540f7bfcc5e3f8bd1748e652e24f9ea
                ${cct_debian}/c/cpptrace/cpptrace_1.0.4.orig.tar.gz
                https://github.com/jeremy-rifkin/cpptrace/archive/refs/tags/v1.0.4.tar.gz)
  set(CPPTRACE_GET_SYMBOLS_WITH_LIBDWARF ON)
  set(CPPTRACE_DISABLE_CXX_20_MODULES ON)
  set(CPPTRACE_USE_EXTERNAL_ZSTD ON)
  set(CMAKE_DISABLE_FIND_PACKAGE_zstd ON)
  set(ENABLE_DECOMPRESSION OFF)
  string(APPEND CMAKE_CXX_FLAGS " -O1 -w")
  string(APPEND CMAKE_C_FLAGS " -O1 -w")
  _cct_build_source(cpptrace EXCLUDE_FROM_ALL)
endfunction()

# It is installed along with cct, whose GoogleTest front needs it.
function(cct_fetch_GTest)
  _cct_download(googletest 2f54382b5d13d6cd0be2afc524f1e510d37f8ba78c2d439c5bea64ef37e30d01
                ${cct_debian}/g/googletest/googletest_1.16.0.orig.tar.gz)
  set(INSTALL_GTEST ${CCT_INSTALL})
  _cct_build_source(googletest)
endfunction()

function(cct_fetch_CLI11)
  _cct_download_headers(cli11 0520c8c4c7746e80ec53972a363e74cfc10914e0026432b32eb2ddf19f7c7ae8
                        cli11-2.7.2-h54a6638_1)
  add_library(CLI11::CLI11 INTERFACE IMPORTED)
  target_include_directories(CLI11::CLI11 INTERFACE ${headers})
endfunction()

function(cct_fetch_nlohmann_json)
  _cct_download_headers(nlohmann_json
    8f8b554c74b032b3e63a8828fb0ecc7ae4f5c5a6bd0afcf75423d5ff79290cb0 nlohmann_json-3.12.0-h54a6638_2)
  add_library(nlohmann_json::nlohmann_json INTERFACE IMPORTED)
  target_include_directories(nlohmann_json::nlohmann_json INTERFACE ${headers})
endfunction()

function(cct_fetch_RapidJSON)
  _cct_download_headers(rapidjson 6f56a91c14ca82f7df65adeedbcd45d6496baa34535c231e18c5cc45ba284821
                        rapidjson-1.1.0.post20250205-h54a6638_0)
  set(CCT_RAPIDJSON_DIR ${headers} PARENT_SCOPE)
endfunction()
