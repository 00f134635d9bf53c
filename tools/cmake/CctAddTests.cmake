# cct_add_tests(<name> [SOURCES <file>...] [LIBRARIES <target>...] [ARGS <flag>...] [LABELS <label>...])
#
# Adds a ctest entry `<name>.<family>` for each family of a test program, labelled `cct`, `<name>`
# and the family. With SOURCES it makes the program `<name>`. Without, that must exist and link
# cct::gtest_main.
#
# cct_add_tests(<name> LOAD <target or file>... [PATTERNS <pattern>...] [CASES <file>...]
#               [ARGS <flag>...] [LABELS <label>...])
#
# Adds one ctest entry that runs `cct check` on shared libraries, which need no samples of their own.

function(cct_add_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;LOAD;PATTERNS;CASES;ARGS;LABELS")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "cct_add_tests(${name}): did not expect ${arg_UNPARSED_ARGUMENTS}")
  endif()
  set(labels cct ${name} ${arg_LABELS})

  if(arg_LOAD OR arg_PATTERNS OR arg_CASES)
    if(arg_SOURCES OR arg_LIBRARIES OR NOT (arg_PATTERNS OR arg_CASES))
      message(FATAL_ERROR "cct_add_tests(${name}): LOAD goes with PATTERNS or CASES, "
                          "and none of them goes with SOURCES or LIBRARIES")
    endif()
    _cct_add_command_test()
    return()
  endif()

  if(arg_SOURCES)
    add_executable(${name} ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE cct::gtest_main)
  elseif(NOT TARGET ${name})
    message(FATAL_ERROR "cct_add_tests(${name}): there is no such target, and no SOURCES or LOAD")
  endif()
  _cct_link_registering_libraries(${name} ${arg_LIBRARIES})
  _cct_discover_families()
endfunction()

function(_cct_add_command_test)
  set(command $<TARGET_FILE:cct::cli> check ${arg_PATTERNS} ${arg_ARGS})
  foreach(library IN LISTS arg_LOAD)
    list(APPEND command --load)
    if(TARGET ${library})
      list(APPEND command $<TARGET_FILE:${library}>)
    else()
      list(APPEND command ${library})
    endif()
  endforeach()
  foreach(file IN LISTS arg_CASES)
    list(APPEND command --cases ${file})
  endforeach()
  add_test(NAME ${name} COMMAND ${command} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS "${labels}")
endfunction()

# Operators and entries register themselves and nothing refers to them, so a linker would drop them.
function(_cct_link_registering_libraries program)
  foreach(library IN LISTS ARGN)
    set(type "")
    if(TARGET ${library})
      get_target_property(type ${library} TYPE)
    endif()
    if(type STREQUAL "STATIC_LIBRARY")
      target_link_libraries(${program} PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,${library}>")
    else()
      target_link_libraries(${program} PRIVATE ${library})
      target_link_options(${program} PRIVATE LINKER:--no-as-needed)
    endif()
  endforeach()
endfunction()

# The program is asked when ctest starts, since its entries may come from a library that is rebuilt
# without it. One that cannot answer becomes a single entry, which fails with its message.
function(_cct_discover_families)
  set(quoted_args "")
  foreach(word IN LISTS arg_ARGS)
    string(APPEND quoted_args " [==[${word}]==]")
  endforeach()
  string(CONFIGURE [===[
set(program [==[$<TARGET_FILE:@name@>]==])
execute_process(COMMAND "${program}" --cct_list_families
                WORKING_DIRECTORY [==[@CMAKE_CURRENT_SOURCE_DIR@]==]
                OUTPUT_VARIABLE listing RESULT_VARIABLE status ERROR_QUIET)
string(REGEX MATCHALL "family: [^\n]+" families "${listing}")
if(NOT status EQUAL 0 OR NOT families)
  set(families "")
  add_test(@name@ "${program}" @quoted_args@)
  set_tests_properties(@name@ PROPERTIES LABELS [==[@labels@]==]
                       WORKING_DIRECTORY [==[@CMAKE_CURRENT_SOURCE_DIR@]==])
endif()
foreach(line IN LISTS families)
  string(REPLACE "family: " "" family "${line}")
  add_test("@name@.${family}" "${program}" "--cct_family=${family}" @quoted_args@)
  set_tests_properties("@name@.${family}" PROPERTIES LABELS "@labels@;${family}"
                       WORKING_DIRECTORY [==[@CMAKE_CURRENT_SOURCE_DIR@]==])
endforeach()
]===] script @ONLY)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name}_families)
  get_property(is_multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(is_multi_config)
    file(GENERATE OUTPUT ${stem}_$<CONFIG>.cmake CONTENT "${script}")
    file(WRITE ${stem}.cmake "include(\"${stem}_\${CTEST_CONFIGURATION_TYPE}.cmake\")\n")
  else()
    file(GENERATE OUTPUT ${stem}.cmake CONTENT "${script}")
  endif()
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${stem}.cmake)
endfunction()
