set(Python_EXECUTABLE ${CCT_PYTHON})
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
# pip's PyTorch holds its pybind11, and conda's has it beside Python's own headers.
find_path(pybind11_dir pybind11/pybind11.h REQUIRED NO_CACHE NO_DEFAULT_PATH
          PATHS ${CCT_PYTHONS_TORCH}/include ${Python_INCLUDE_DIRS}/.. ${Python_SITELIB}/pybind11/include)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
Python_add_library(cct_python MODULE WITH_SOABI ${sources})
cct_compile(cct_python quick)
cct_unite(cct_python)
# After every other folder, since this one may hold a second copy of LibTorch's headers.
target_compile_options(cct_python PRIVATE "SHELL:-idirafter \"${pybind11_dir}\""
                       $<$<CXX_COMPILER_ID:GNU>:-Wno-attributes>)
target_link_libraries(cct_python PRIVATE cct_commands ${CCT_PYTHONS_TORCH}/lib/libtorch_python.so)

# The package works from the build folder too, for the tests and the benchmark.
set(package ${PROJECT_BINARY_DIR}/python/cct)
set_target_properties(cct_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
file(CONFIGURE OUTPUT ${package}/torch_release.txt CONTENT ${CCT_TORCH_RELEASE})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/cct cct/*.py)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/cct/${module} ${package}/${module} SYMBOLIC)
endforeach()

if(CCT_IS_WHEEL)
  # PyTorch's libraries are loaded by the time these are.
  set_target_properties(cct cct_opinfo cct_python PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS cct cct_opinfo cct_python LIBRARY DESTINATION cct COMPONENT wheel)
  install(FILES ${package}/torch_release.txt DESTINATION cct COMPONENT wheel)

  # The wheel holds code from these headers too.
  file(GLOB torchs_notice ${CCT_PYTHONS_TORCH}-*.dist-info/LICENSE
       ${CCT_PYTHONS_TORCH}-*.dist-info/licenses/LICENSE)
  file(GLOB pybind11s_notice ${CCT_PYTHONS_TORCH}-*.dist-info/licenses/third_party/pybind11/LICENSE)
  cct_note_bundled(pytorch BSD-3-Clause https://github.com/pytorch/pytorch ${torchs_notice})
  cct_note_bundled(pybind11 BSD-3-Clause https://github.com/pybind/pybind11 ${pybind11s_notice})
  cct_install_notices(DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT wheel)
endif()
