# The installed package, for find_package(cct), and its archive.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# cct's own libraries are found relative to the binary, so the prefix can be moved. Its dependencies
# are found where they were at build time.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET ${CCT_PUBLIC_TARGETS} APPEND PROPERTY INSTALL_RPATH $ORIGIN $ORIGIN/${bin_to_lib})
set_property(TARGET ${CCT_PUBLIC_TARGETS} PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS ${CCT_PUBLIC_TARGETS} EXPORT cct INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/cct TYPE INCLUDE)
install(DIRECTORY docs TYPE DOC FILES_MATCHING PATTERN *.md)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC OPTIONAL)
cct_install_notices(DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/cct)
install(EXPORT cct NAMESPACE cct:: FILE cctTargets.cmake DESTINATION ${package_dir})
configure_file(${CMAKE_CURRENT_LIST_DIR}/cctConfig.cmake.in package/cctConfig.cmake @ONLY)
write_basic_package_version_file(package/cctConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/cctConfig.cmake
              ${PROJECT_BINARY_DIR}/package/cctConfigVersion.cmake
              ${CMAKE_CURRENT_LIST_DIR}/CctAddTests.cmake
              ${CMAKE_CURRENT_LIST_DIR}/CctFindTorch.cmake
        DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_VENDOR "The cct authors")
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
  set(CPACK_PACKAGE_FILE_NAME
      cct-${PROJECT_VERSION}-torch${CCT_TORCH_RELEASE}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/\\.git(/|$)" "^${PROJECT_SOURCE_DIR}/build" "_cache/" "__pycache__")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
