# An object library whose wrappers stand in for the real calls, in whatever links to it.
function(clattn_shim name)
  add_library(${name} OBJECT ${name}.c)
  clattn_compile_options(${name})
  target_link_libraries(${name} PUBLIC ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${name}.c)
  file(READ ${name}.c source)
  string(REGEX MATCHALL "\n[A-Z_]+\\([A-Za-z0-9_]+" wrapped "${source}")
  list(TRANSFORM wrapped REPLACE ".*\\(" "LINKER:--wrap=")
  target_link_options(${name} INTERFACE ${wrapped})
endfunction()

clattn_shim(shim clattn::clblast clattn::jansson clattn::utf8proc OpenCL::OpenCL)
clattn_test_program(test_faults.cpp shim clattn_speech_objects)
clattn_test(faults test_faults)
clattn_thorough(faults)

if(CLATTN_PIPELINE)
  clattn_shim(shim_files PkgConfig::CLATTN_MEDIA)
  clattn_test_program(test_pipeline_faults.cpp shim shim_files clattn_speech_objects
    clattn_pipeline_objects)
  clattn_test(pipeline_faults test_pipeline_faults)
endif()

if(CLATTN_PROGRAM)
  add_executable(clattn_with_shim)
  target_link_libraries(clattn_with_shim PRIVATE shim clattn_objects clattn_speech_objects
    clattn_trial clattn_pipeline_objects clattn_program_objects)
endif()
