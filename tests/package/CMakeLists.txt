if(CCT_INSTALL)
  add_test(NAME package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check installed ${PROJECT_BINARY_DIR})
  set_tests_properties(package PROPERTIES LABELS build COST 100)
  cct_needs(package ${CCT_PUBLIC_TARGETS})
endif()

add_test(NAME torch_versions COMMAND ${CMAKE_COMMAND}
  -DSOURCE_DIR=${PROJECT_SOURCE_DIR} -DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/torch_versions
  -DGENERATOR=${CMAKE_GENERATOR} -DMAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}
  -P ${CMAKE_CURRENT_SOURCE_DIR}/torch_versions.cmake)
set_tests_properties(torch_versions PROPERTIES LABELS build)
cct_needs(torch_versions)

if(CCT_PYTHON)
  add_test(NAME wheel_metadata COMMAND ${CCT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/metadata_test.py)
  set_tests_properties(wheel_metadata PROPERTIES LABELS build)
  cct_needs(wheel_metadata)
endif()

# What ./check hands to the outside project, so that it finds the same compiler and libraries.
set(toolchain "")
foreach(variable CMAKE_CXX_COMPILER CMAKE_CXX_FLAGS CMAKE_EXE_LINKER_FLAGS CMAKE_SHARED_LINKER_FLAGS
                 CMAKE_LINKER_TYPE CMAKE_MAKE_PROGRAM CMAKE_PREFIX_PATH Torch_DIR Caffe2_DIR
                 Protobuf_DIR GTest_DIR absl_DIR CLI11_DIR nlohmann_json_DIR cpptrace_DIR
                 CCT_RAPIDJSON_DIR)
  if(${variable})
    string(APPEND toolchain "set(${variable} [==[${${variable}}]==] CACHE STRING \"\")\n")
  endif()
endforeach()
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/toolchain.cmake "${toolchain}")
