# The public targets, under the same names whether cct is installed or embedded.

set(CCT_PUBLIC_TARGETS cct cct_opinfo cct_gtest cct_gtest_main cct_cli)
foreach(target IN LISTS CCT_PUBLIC_TARGETS)
  string(REPLACE cct_ "" name ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "EXECUTABLE")
    add_executable(cct::${name} ALIAS ${target})
  else()
    add_library(cct::${name} ALIAS ${target})
  endif()
endforeach()
