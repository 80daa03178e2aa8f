clattn_find(cmocka cmocka.h)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
clattn_compile_options(test_support)
target_link_libraries(test_support PUBLIC clattn_objects clattn::cmocka)
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC MODELS="${CMAKE_CURRENT_SOURCE_DIR}/models"
  STORED="${CMAKE_CURRENT_SOURCE_DIR}/stored")
if(CMAKE_C_FLAGS MATCHES sanitize) # Instrumented, the reference would take most of the run.
  set_source_files_properties(${support} layer/test_layer.c PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")
endif()

function(clattn_test_program source)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  clattn_compile_options(${name})
  target_link_libraries(${name} PRIVATE test_support ${ARGN})
endfunction()

function(clattn_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set(environment CLATTN_CACHE_DIR=${clattn_BINARY_DIR}/tests/cache)
  if(name MATCHES gpu_shapes)
    list(APPEND environment CLATTN_KERNELS=gpu)
  endif()
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77)
endfunction()

# Tests that mostly compile more programs, or repeat a job many times. scripts/test.sh leaves them
# to CI, and `ctest -L thorough` runs them.
function(clattn_thorough)
  set_tests_properties(${ARGN} PROPERTIES LABELS thorough)
endfunction()

# Each area's own tests.
file(GLOB areas CONFIGURE_DEPENDS */tests.cmake)
foreach(area ${areas})
  include(${area})
endforeach()

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_subdirectory(faults)
endif()
if(CLATTN_PROGRAM AND CLATTN_FUZZ) # The sanitize preset sets it.
  add_subdirectory(fuzz)
endif()
