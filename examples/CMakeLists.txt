foreach(name first train)
  add_executable(${name} ${name}.c)
  clattn_compile_options(${name})
  target_link_libraries(${name} PRIVATE clattn::clattn m)
endforeach()

function(clattn_example_test name expected)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}"
    ENVIRONMENT CLATTN_CACHE_DIR=${clattn_BINARY_DIR}/tests/cache)
endfunction()

clattn_example_test(example_first "0\\.670 1\\.000" first)
clattn_example_test(example_train "right: (9[5-9]|100)\\." train)
clattn_example_test(example_train_no_window "right: 2[2-7]\\." train 0)
