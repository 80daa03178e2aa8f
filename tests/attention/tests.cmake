clattn_test_program(attention/test_sweep.c)

# A test for each family of problems up to `last`. Those after `last_usual` are thorough.
function(clattn_sweep kernel last_usual last)
  foreach(family RANGE ${last})
    clattn_test(sweep_${kernel}_${family} test_sweep ${kernel} quick ${family})
    if(family GREATER last_usual)
      clattn_thorough(sweep_${kernel}_${family})
    endif()
  endforeach()
endfunction()

clattn_sweep(tile_cpu 1 3)
clattn_sweep(row_cpu 1 3)
clattn_sweep(tile_int16 1 3)
clattn_sweep(tile_gpu 0 3)
clattn_sweep(row_gpu 0 3)
clattn_sweep(tile_mma_emulated 0 4)
clattn_test(sweep_tile_bf16 test_sweep tile_bf16)
clattn_test(sweep_tile_mma test_sweep tile_mma)
clattn_test(sweep_tile_int8 test_sweep tile_int8 quick 0)
clattn_test(sweep_row_plain test_sweep row_plain quick 1)

# Narrower vectors, on the family with every term. `test_sweep KERNEL wide` has the rest.
foreach(bits 128 256)
  clattn_test(sweep_tile_int16_${bits}_bits
    ${CMAKE_COMMAND} -E env CLATTN_VECTOR_BITS=${bits} $<TARGET_FILE:test_sweep> tile_int16 quick 1)
endforeach()
clattn_test(sweep_tile_int8_128_bits
  ${CMAKE_COMMAND} -E env CLATTN_VECTOR_BITS=128 $<TARGET_FILE:test_sweep> tile_int8 quick 1)

clattn_test_program(attention/test_precision.c)
clattn_test(attention_precision test_precision)

clattn_test_program(attention/test_extras.c)
clattn_test(attention_extras test_extras)

clattn_test_program(attention/test_extremes.c)
foreach(kernel tile_cpu row_cpu)
  clattn_test(extremes_${kernel} test_extremes ${kernel})
endforeach()

foreach(name mask reference attention selection stream emulation)
  clattn_test_program(attention/test_${name}.c)
  clattn_test(${name} test_${name})
endforeach()

clattn_test_program(attention/test_cpp.cpp clattn_speech_objects)
clattn_test(cpp test_cpp)
