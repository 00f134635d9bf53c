set(cct_private_libraries
    absl::flat_hash_map absl::flat_hash_set absl::statusor absl::strings absl::str_format
    absl::synchronization absl::cleanup absl::time nlohmann_json::nlohmann_json cpptrace::cpptrace
    ${CMAKE_DL_LIBS})

cct_sources(fast_sources core intercept wrapper compare check sample run fuzz)
cct_sources(quick_sources report parity)

add_library(cct_quick_objects OBJECT ${quick_sources})
cct_compile(cct_quick_objects quick)
target_link_libraries(cct_quick_objects PRIVATE ${cct_private_libraries})

# Shared, so that a library given to --load sees the same registry and dispatcher registrations.
add_library(cct SHARED ${fast_sources} $<TARGET_OBJECTS:cct_quick_objects>)
add_library(cct::cct ALIAS cct)
cct_compile(cct fast)
target_compile_features(cct PUBLIC cxx_std_20)
target_include_directories(cct PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(cct PUBLIC torch PRIVATE ${cct_private_libraries})

# What our own executables link to reach the headers under src/.
add_library(cct_internal INTERFACE)
target_link_libraries(cct_internal INTERFACE cct ${cct_private_libraries})

add_subdirectory(gtest)
