# Looks for cct's dependencies beside a stand-in LibTorch of each version.

function(expect version expected_message)
  file(REMOVE_RECURSE ${SCRATCH})
  file(WRITE ${SCRATCH}/CMakeLists.txt "
    cmake_minimum_required(VERSION 3.25)
    project(versions NONE)
    set(Torch_DIR \"${SCRATCH}\")
    set(CCT_RAPIDJSON_DIR \"${SCRATCH}\")
    foreach(target absl::statusor GTest::gmock CLI11::CLI11 nlohmann_json::nlohmann_json
                   cpptrace::cpptrace)
      add_library(\${target} INTERFACE IMPORTED)
    endforeach()
    include(\"${SOURCE_DIR}/tools/cmake/CctDependencies.cmake\")
    message(FATAL_ERROR accepted)")
  file(WRITE ${SCRATCH}/TorchConfig.cmake "add_library(torch INTERFACE IMPORTED)")
  file(WRITE ${SCRATCH}/TorchConfigVersion.cmake "set(PACKAGE_VERSION ${version})")
  execute_process(COMMAND ${CMAKE_COMMAND} -S ${SCRATCH} -B ${SCRATCH}/build
                          -G ${GENERATOR} -DCMAKE_MAKE_PROGRAM=${MAKE_PROGRAM}
                  OUTPUT_QUIET ERROR_VARIABLE output)
  if(NOT output MATCHES "${expected_message}")
    message(SEND_ERROR "LibTorch ${version}: expected '${expected_message}', but got:\n${output}")
  endif()
endfunction()

foreach(version 2.8.0 2.10.0 2.14.0a0 2.15.0 2.16.0a0 3.0.0)
  expect(${version} "\n +accepted\n")
endforeach()
foreach(version 1.13.1 2.7.1)
  expect(${version} "cct needs LibTorch 2.8 or later, but found ${version}")
endforeach()
