# The planted faults of the other areas, from the same objects, on the toy backend.
set(check_symbol _ZN3cct5checkERKNS_7SubjectERKNS_6SampleERKNS_7OptionsE)
add_library(toy_redirect OBJECT redirect.cpp)
cct_compile(toy_redirect quick)
target_compile_definitions(toy_redirect PRIVATE CCT_CHECK_SYMBOL="${check_symbol}")
target_link_libraries(toy_redirect PUBLIC cct_internal toy_device)

# The backend has no sparse or quantized tensors. On it, LibTorch refuses `set_data` between any
# subclass and a plain tensor, so that fault breaks another rule and its twin is at fault too.
set(impossible *.StaysOnSparseResults*:*.ConcludeNothingOfTensorsThat*:*/SetDataIntoPlain:OnTheCpu.*)
foreach(area wrapper compliance gradcheck schema meta layout vmap modes)
  add_executable(${area}_on_toy $<TARGET_OBJECTS:${area}_test>)
  target_link_libraries(${area}_on_toy PRIVATE toy_redirect cct_settings GTest::gmock
                        GTest::gtest_main)
  target_link_options(${area}_on_toy PRIVATE LINKER:--no-as-needed,--wrap=${check_symbol})
  add_test(NAME device.${area} COMMAND ${area}_on_toy --gtest_filter=-${impossible})
  set_tests_properties(device.${area} PROPERTIES LABELS device)
  cct_needs(device.${area} ${area}_on_toy)
endforeach()
