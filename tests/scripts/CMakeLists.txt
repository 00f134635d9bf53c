add_test(NAME scripts COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/setup_test
         ${CMAKE_COMMAND} ${CMAKE_GENERATOR} ${CMAKE_MAKE_PROGRAM})
set_tests_properties(scripts PROPERTIES LABELS build)
cct_needs(scripts)

if(CCT_PYTHON)
  add_test(NAME private_names COMMAND ${CCT_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/private_names_test.py)
  set_tests_properties(private_names PROPERTIES LABELS build)
  cct_needs(private_names)
endif()
