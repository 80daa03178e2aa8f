clattn_test_program(ops/test_product.c)
target_sources(test_product PRIVATE ops/product_features.c)
foreach(variant int8_vnni int8_x86 int8_arm int8_mma int8_gpu int16_vnni int16_x86 f16_mma f16_gpu f32_cpu
    clblast f32_gpu int8_plain int16_plain f32_plain int8_gpu_emulated int8_mma_emulated
    f16_mma_emulated)
  clattn_test(product_${variant} test_product ${variant})
endforeach()

# The other widths of vectors. Where the CPU has no 16 lanes, plain arithmetic covers their tiles.
foreach(variant int8_x86 int16_x86 f32_cpu)
  foreach(lanes 4 8)
    clattn_test(product_${variant}_${lanes}_lanes test_product ${variant} ${lanes})
  endforeach()
endforeach()
foreach(variant int8_cpu_emulated int8_x86_emulated int16_cpu_emulated f32_cpu)
  clattn_test(product_${variant}_16_lanes test_product ${variant} 16)
endforeach()

clattn_test_program(ops/test_product_choice.c)
clattn_test(product_choice test_product_choice)
