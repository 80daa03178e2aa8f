pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
clattn_compile_options(test_support)
target_link_libraries(test_support PUBLIC clattn_objects PkgConfig::CMOCKA)

function(clattn_test_program name)
  add_executable(test_${name} test_${name}.c)
  clattn_compile_options(test_${name})
  target_link_libraries(test_${name} PRIVATE test_support)
endfunction()

clattn_test_program(sweep)
foreach(kernel tile_cpu row_cpu tile_gpu row_gpu tile_mma tile_mma_emulated)
  add_test(NAME sweep_${kernel} COMMAND test_sweep ${kernel})
  set_tests_properties(sweep_${kernel} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
