add_test(NAME scripts COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/setup_test
         ${CMAKE_COMMAND} ${CMAKE_GENERATOR} ${CMAKE_MAKE_PROGRAM})
set_tests_properties(scripts PROPERTIES LABELS build)
cct_needs(scripts)
