# Downloads a library that is missing, at a pinned checksum, and builds it into cct. Each has more
# than one address: sources come from Debian's archive or their makers, and libraries of headers alone
# from conda-forge or its mirror.

include(FetchContent)
include(${CMAKE_CURRENT_LIST_DIR}/CctNotices.cmake)
set(CCT_DOWNLOADS "$ENV{CCT_DOWNLOADS}" CACHE STRING "A folder or URL that is asked first for each archive")
set(cct_debian https://deb.debian.org/debian/pool/main)
set(cct_conda_forge https://conda.anaconda.org/conda-forge https://repo.prefix.dev/conda-forge)

# _cct_declare(<name> <sha256> <url>... [<option>...]). The first address names the archive.
function(_cct_declare name sha256 first)
  cmake_path(GET first FILENAME archive)
  set(own "")
  if(CCT_DOWNLOADS MATCHES "://")
    set(own ${CCT_DOWNLOADS}/${archive})
  elseif(CCT_DOWNLOADS AND EXISTS ${CCT_DOWNLOADS}/${archive})
    cmake_path(ABSOLUTE_PATH CCT_DOWNLOADS OUTPUT_VARIABLE folder)
    # CMake takes a local file only as the one address.
    set(first ${folder}/${archive})
    list(FILTER ARGN EXCLUDE REGEX "://")
  endif()
  FetchContent_Declare(${name} URL_HASH SHA256=${sha256} URL ${own} ${first} ${ARGN})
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

# _cct_compile_as_one(<target> <regex of the sources whose private names clash with others'>)
function(_cct_compile_as_one target apart)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  get_target_property(sources ${target} SOURCES)
  get_target_property(folder ${target} SOURCE_DIR)
  list(FILTER sources INCLUDE REGEX ${apart})
  foreach(file IN LISTS sources)
    cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY ${folder})
    set_source_files_properties(${file} TARGET_DIRECTORY ${target}
                                PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endforeach()
endfunction()

# Sets `sources` to those of the targets, and of all that they link.
function(_cct_sources_behind)
  set(pending ${ARGN})
  while(pending)
    list(POP_FRONT pending target)
    if(NOT TARGET ${target} OR target IN_LIST seen)
      continue()
    endif()
    list(APPEND seen ${target})
    get_property(linked TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES)
    list(APPEND pending ${linked})
    get_property(folder TARGET ${target} PROPERTY SOURCE_DIR)
    get_property(own TARGET ${target} PROPERTY SOURCES)
    list(FILTER own INCLUDE REGEX "\\.cc$")
    list(TRANSFORM own PREPEND ${folder}/ REGEX "^[^/]")
    list(APPEND found ${own})
  endwhile()
  list(REMOVE_DUPLICATES found)
  list(SORT found)
  set(sources ${found} PARENT_SCOPE)
endfunction()

# Sets `headers`.
function(_cct_download_headers name licence sha256 package)
  list(TRANSFORM cct_conda_forge APPEND /linux-64/${package}.conda OUTPUT_VARIABLE addresses)
  _cct_download(${name} ${sha256} ${addresses} DOWNLOAD_NO_EXTRACT ON)
  if(NOT EXISTS ${source}/include)
    foreach(archive ${package}.conda info-${package}.tar.zst pkg-${package}.tar.zst)
      file(ARCHIVE_EXTRACT INPUT ${source}/${archive} DESTINATION ${source})
    endforeach()
  endif()
  list(GET addresses 0 address)
  cct_note_bundled(${name} ${licence} ${address} ${source}/info/licenses/)
  set(headers ${source}/include PARENT_SCOPE)
endfunction()

function(cct_fetch_absl)
  set(makers
    https://github.com/abseil/abseil-cpp/releases/download/20260526.0/abseil-cpp-20260526.0.tar.gz)
  _cct_download(absl 6e1aee535473414164bf83e4ebc40240dec71a4701f8a642d906e95bea1aea0c
                ${cct_debian}/a/abseil/abseil_20260526.0.orig.tar.gz ${makers})
  cct_note_bundled(abseil Apache-2.0 ${makers} ${source}/LICENSE)
  # A namespace of its own, since the process may hold another copy, as conda's PyTorch does.
  set(options ${source}/absl/base/options.h)
  file(READ ${options} text)
  if(text MATCHES "NAMESPACE_NAME lts_")
    string(REPLACE "NAMESPACE_NAME lts_" "NAMESPACE_NAME cct_lts_" text "${text}")
    file(WRITE ${options} "${text}")
  endif()
  set(ABSL_ENABLE_INSTALL OFF)
  _cct_build_source(absl EXCLUDE_FROM_ALL)

  # In place of its fifty libraries, which take four times as long to compile.
  _cct_sources_behind(${CCT_ABSEIL})
  add_library(cct_abseil STATIC ${sources})
  _cct_compile_as_one(cct_abseil "/(utf8_for_code_point|numbers|time|time_zone_posix)\\.cc$")
  set_target_properties(cct_abseil PROPERTIES
    CXX_STANDARD 20 CXX_SCAN_FOR_MODULES OFF POSITION_INDEPENDENT_CODE ON)
  target_include_directories(cct_abseil SYSTEM PUBLIC ${source})
  target_compile_options(cct_abseil PRIVATE -O2 -w)
  set(CCT_ABSEIL cct_abseil PARENT_SCOPE)
endfunction()

function(cct_fetch_cpptrace)
  # cpptrace takes the first declaration of its own dependency.
  set(libdwarfs https://github.com/davea42/libdwarf-code/archive/refs/tags/v0.11.1.tar.gz)
  _cct_declare(libdwarf dfd24db87c354b3ba6fa72d29a481014f81768fea15ddcde96a8a938b1557c17
               ${cct_debian}/d/dwarfutils/dwarfutils_0.11.1.orig.tar.gz ${libdwarfs})
  set(makers https://github.com/jeremy-rifkin/cpptrace/archive/refs/tags/v1.0.4.tar.gz)
  _cct_download(cpptrace 5c9f5b301e903714a4d01f1057b9543fa540f7bfcc5e3f8bd1748e652e24f9ea
                ${cct_debian}/c/cpptrace/cpptrace_1.0.4.orig.tar.gz ${makers})
  set(CPPTRACE_GET_SYMBOLS_WITH_LIBDWARF ON)
  set(CPPTRACE_DISABLE_CXX_20_MODULES ON)
  set(CPPTRACE_USE_EXTERNAL_ZSTD ON)
  set(CMAKE_DISABLE_FIND_PACKAGE_zstd ON)
  set(ENABLE_DECOMPRESSION OFF)
  string(APPEND CMAKE_CXX_FLAGS " -O1 -w")
  string(APPEND CMAKE_C_FLAGS " -O1 -w")
  _cct_build_source(cpptrace EXCLUDE_FROM_ALL)
  _cct_compile_as_one(cpptrace-lib "/(memory_mapping|from_current)\\.cpp$")

  cct_note_bundled(cpptrace MIT ${makers} ${source}/LICENSE)
  FetchContent_GetProperties(libdwarf)
  set(library ${libdwarf_SOURCE_DIR}/src/lib/libdwarf)
  cct_note_bundled(libdwarf LGPL-2.1 ${libdwarfs}
                   ${library}/COPYING ${library}/LGPL.txt ${library}/LIBDWARFCOPYRIGHT)
endfunction()

# It is installed along with cct, whose GoogleTest front needs it.
function(cct_fetch_GTest)
  set(makers https://github.com/google/googletest/archive/refs/tags/v1.16.0.tar.gz)
  _cct_download(googletest 2f54382b5d13d6cd0be2afc524f1e510d37f8ba78c2d439c5bea64ef37e30d01
                ${cct_debian}/g/googletest/googletest_1.16.0.orig.tar.gz
                https://snapshot.debian.org/file/578667c35c8db30198468d65bd078f9da89e6450)
  cct_note_bundled(googletest BSD-3-Clause ${makers} ${source}/LICENSE)
  set(INSTALL_GTEST ${CCT_INSTALL})
  _cct_build_source(googletest)
endfunction()

function(cct_fetch_CLI11)
  _cct_download_headers(cli11 BSD-3-Clause
    0520c8c4c7746e80ec53972a363e74cfc10914e0026432b32eb2ddf19f7c7ae8 cli11-2.7.2-h54a6638_1)
  add_library(CLI11::CLI11 INTERFACE IMPORTED)
  target_include_directories(CLI11::CLI11 INTERFACE ${headers})
endfunction()

function(cct_fetch_nlohmann_json)
  _cct_download_headers(nlohmann_json MIT
    8f8b554c74b032b3e63a8828fb0ecc7ae4f5c5a6bd0afcf75423d5ff79290cb0 nlohmann_json-3.12.0-h54a6638_2)
  add_library(nlohmann_json::nlohmann_json INTERFACE IMPORTED)
  target_include_directories(nlohmann_json::nlohmann_json INTERFACE ${headers})
endfunction()

function(cct_fetch_RapidJSON)
  _cct_download_headers(rapidjson MIT
    6f56a91c14ca82f7df65adeedbcd45d6496baa34535c231e18c5cc45ba284821
    rapidjson-1.1.0.post20250205-h54a6638_0)
  set(CCT_RAPIDJSON_DIR ${headers} PARENT_SCOPE)
endfunction()
