cmake_minimum_required(VERSION 3.21)
project(clattn VERSION 0.1.0 DESCRIPTION "Fused attention on any OpenCL device" LANGUAGES C)

option(CLATTN_SPEECH "Build libclattn_speech, which needs jansson" ON)
option(CLATTN_PROGRAM "Build the clattn program, which needs FFmpeg and libpng" ${PROJECT_IS_TOP_LEVEL})
option(CLATTN_TESTS "Build the tests, which need cmocka, and clattn-bench" ${PROJECT_IS_TOP_LEVEL})
option(CLATTN_WERROR "Treat warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/targets.cmake)
find_package(OpenCL REQUIRED)
find_package(Threads REQUIRED)
find_library(CLBLAST_LIBRARY clblast REQUIRED)
find_path(CLBLAST_INCLUDE_DIR clblast_c.h REQUIRED)

clattn_library(clattn clattn
  SOURCES base runtime attention layer
  KERNELS attention/*.cl nn/copy.cl nn/epilogue.cl nn/positions.cl nn/transpose.cl
  LINKS OpenCL::OpenCL ${CLBLAST_LIBRARY} Threads::Threads m)
target_include_directories(clattn_objects SYSTEM PRIVATE ${CLBLAST_INCLUDE_DIR})

if(CLATTN_SPEECH)
  find_library(JANSSON_LIBRARY jansson REQUIRED)
  find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
  clattn_library(clattn_speech speech
    SOURCES speech
    KERNELS nn/conv_*.cl nn/ctc.cl nn/mel.cl nn/moments.cl
    LINKS OpenCL::OpenCL ${JANSSON_LIBRARY} m)
  target_include_directories(clattn_speech_objects SYSTEM PUBLIC ${JANSSON_INCLUDE_DIR})
  target_link_libraries(clattn_speech PUBLIC clattn)
endif()

if(CLATTN_PROGRAM OR CLATTN_TESTS)
  file(GLOB sources CONFIGURE_DEPENDS src/trial/*.c)
  add_library(clattn_trial OBJECT ${sources})
  clattn_compile_options(clattn_trial)
  target_link_libraries(clattn_trial PUBLIC OpenCL::OpenCL)
endif()

if(CLATTN_PROGRAM)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(MEDIA REQUIRED IMPORTED_TARGET libavformat libavcodec libswresample libavutil libpng)
  file(GLOB sources CONFIGURE_DEPENDS src/cli/*.c)
  add_executable(clattn_program ${sources})
  clattn_compile_options(clattn_program)
  target_link_libraries(clattn_program PRIVATE clattn_objects clattn_speech_objects clattn_trial
    PkgConfig::MEDIA)
  set_target_properties(clattn_program PROPERTIES OUTPUT_NAME clattn)
endif()

if(CLATTN_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()
