clattn_test_program(speech/test_speech.c clattn_speech_objects)
clattn_test(speech test_speech ${CMAKE_CURRENT_SOURCE_DIR}/models)
clattn_test(speech_gpu_shapes test_speech ${CMAKE_CURRENT_SOURCE_DIR}/models)
clattn_thorough(speech_gpu_shapes)

clattn_test_program(speech/test_encoders.cpp clattn_speech_objects)
clattn_test(encoders test_encoders)
