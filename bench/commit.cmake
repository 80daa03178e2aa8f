# Writes the checkout's commit as a C header at OUTPUT, and leaves the file alone if it is the same.
execute_process(COMMAND git describe --always --dirty WORKING_DIRECTORY ${CMAKE_CURRENT_LIST_DIR}
  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT commit)
  set(commit "an unknown commit")
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "#define COMMIT \"${commit}\"\n")
