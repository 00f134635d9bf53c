foreach(example toy_device gated_module)
  add_library(${example} SHARED ${PROJECT_SOURCE_DIR}/docs/examples/${example}.cpp)
  cct_compile(${example} quick)
  target_link_libraries(${example} PRIVATE cct)
endforeach()
target_include_directories(toy_device INTERFACE ${PROJECT_SOURCE_DIR}/docs/examples)

cct_test(device toy_device)
target_link_options(device_test PRIVATE LINKER:--no-as-needed)

# The commands of docs/reference/devices.md.
set(gated cct_cli check demo.Gated --load $<TARGET_FILE:gated_module>)
add_test(NAME device.example COMMAND ${gated} --checks operator,backward,device --device lazy)
add_test(NAME device.example_backend
         COMMAND ${gated} --checks device --load $<TARGET_FILE:toy_device> --device toy)
set_tests_properties(device.example_backend PROPERTIES
  PASS_REGULAR_EXPRESSION "FAIL demo.Gated.*Fix: correct aten::tanh_backward on toy")
set_tests_properties(device.example device.example_backend PROPERTIES LABELS device)
cct_needs(device.example* cct_cli gated_module toy_device)

add_subdirectory(again_on_toy)
