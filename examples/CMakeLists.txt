# A part of clattn's build, and also a project of its own against an installed clattn.
cmake_minimum_required(VERSION 3.21)
project(clattn_examples C CXX)
if(NOT TARGET clattn::clattn)
  find_package(clattn REQUIRED)
endif()
find_package(OpenCL REQUIRED)
enable_testing()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
add_compile_options(-Wall -Wextra $<$<BOOL:${CLATTN_WERROR}>:-Werror>)

function(example name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE clattn::clattn ${ARGN})
endfunction()

example(first first.c)
example(first_cpp first.cpp)
example(graph graph.cpp)
example(interop interop.cpp OpenCL::OpenCL)
example(live live.cpp clattn::speech)
example(train train.c m)

function(example_test name expected)
  add_test(NAME example_${name} COMMAND ${ARGN})
  set_tests_properties(example_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}"
    ENVIRONMENT CLATTN_CACHE_DIR=${CMAKE_BINARY_DIR}/tests/cache)
endfunction()

example_test(first "0\\.670 1\\.000" first)
example_test(first_cpp "^0\\.66976[0-9] 1\n" first_cpp)
example_test(graph "0 gives 1 the weight 0\\.3302.*0\\.6697.*3 gives 0 the weight 1\n" graph)
example_test(interop "^0\\.66976[0-9] 1\n" interop)
example_test(train "right: (9[5-9]|100)\\." train)
example_test(train_no_window "right: 2[2-7]\\." train 0)
