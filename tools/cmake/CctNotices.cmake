# The notices of the libraries that are built into cct's own, which go wherever those go.

set(cct_notices ${PROJECT_BINARY_DIR}/notices)
file(REMOVE_RECURSE ${cct_notices})

# cct_note_bundled(<name> <licence> <address of its source> <notice file>...)
function(cct_note_bundled name licence address)
  file(COPY ${ARGN} DESTINATION ${cct_notices}/${name})
  if(NOT EXISTS ${cct_notices}/README.txt)
    file(COPY_FILE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/notices.txt ${cct_notices}/README.txt)
  endif()
  file(APPEND ${cct_notices}/README.txt "${name}, ${licence}: ${address}\n")
endfunction()

# cct_install_notices(<argument of install(DIRECTORY)>...)
function(cct_install_notices)
  if(EXISTS ${cct_notices})
    install(DIRECTORY ${cct_notices}/ ${ARGN})
  endif()
endfunction()
