foreach(parser npy safetensors graph manifest tuning cache)
  add_executable(fuzz_${parser} parsers.c)
  clattn_compile_options(fuzz_${parser})
  target_compile_definitions(fuzz_${parser} PRIVATE PARSER=fuzz_${parser})
  target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_${parser} PRIVATE clattn_objects clattn_speech_objects clattn_trial
    clattn_cli)
endforeach()
