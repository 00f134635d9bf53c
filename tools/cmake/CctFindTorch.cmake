# Defines the target `torch` and Torch_VERSION, unless the project has them already.
#
# A CUDA build's own package is fatal without a toolkit that takes the C++ compiler, and cct has no use
# for one. So that package is loaded only for a CPU build, or for a project around cct that can use it.

# _cct_import_torch(<folder with include/, lib/ and share/>)
function(_cct_import_torch root)
  add_library(torch INTERFACE IMPORTED)
  target_include_directories(torch INTERFACE ${root}/include ${root}/include/torch/csrc/api/include)
  target_compile_features(torch INTERFACE cxx_std_20)
  # Nothing refers to libtorch.so, which brings in the kernels of every device.
  target_link_libraries(torch INTERFACE -Wl,--push-state,--no-as-needed ${root}/lib/libtorch.so
                        -Wl,--pop-state ${root}/lib/libtorch_cpu.so ${root}/lib/libc10.so)
  target_link_options(torch INTERFACE LINKER:--allow-shlib-undefined)
  include(${root}/share/cmake/Torch/TorchConfigVersion.cmake)
  set(Torch_VERSION ${PACKAGE_VERSION} PARENT_SCOPE)
  set(Torch_DIR ${root}/share/cmake/Torch CACHE PATH "The folder of TorchConfig.cmake")
endfunction()

if(CCT_IS_WHEEL)
  _cct_import_torch(${CCT_PYTHONS_TORCH})
elseif(NOT TARGET torch)
  # In the order that find_package looks.
  set(_cct_torch_suffixes PATH_SUFFIXES Torch cmake/Torch share/cmake/Torch)
  find_path(_cct_torch_dir TorchConfig.cmake NO_CACHE NO_DEFAULT_PATH
            PATHS ${Torch_DIR} ${Torch_ROOT} ${_cct_torch_suffixes})
  find_path(_cct_torch_dir TorchConfig.cmake NO_CACHE ${_cct_torch_suffixes})
  get_filename_component(_cct_torch_root "${_cct_torch_dir}/../../.." ABSOLUTE)
  if(EXISTS ${_cct_torch_root}/lib/libtorch_cuda.so)
    find_program(_cct_nvcc nvcc NO_CACHE PATHS /usr/local/cuda/bin)
    execute_process(COMMAND ${_cct_nvcc} -ccbin ${CMAKE_CXX_COMPILER} -x cu -E /dev/null
                    RESULT_VARIABLE _cct_nvcc_status OUTPUT_QUIET ERROR_QUIET)
    if(CMAKE_PROJECT_NAME STREQUAL "cct" OR NOT _cct_nvcc_status EQUAL 0)
      _cct_import_torch(${_cct_torch_root})
    endif()
  endif()
endif()
if(NOT Torch_VERSION OR NOT TARGET torch)
  find_package(Torch CONFIG)
endif()
