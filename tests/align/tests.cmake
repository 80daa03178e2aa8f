foreach(name aligner segments)
  clattn_test_program(align/test_${name}.cpp clattn_speech_objects)
  clattn_test(${name} test_${name})
endforeach()

clattn_test_program(align/test_refiner.c clattn_speech_objects)
clattn_test(refiner test_refiner)

# For test_align.py and bench/align.py.
clattn_test_program(align/align_frames.c clattn_speech_objects)
