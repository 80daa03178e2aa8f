# Joins the objects of the static library ARCHIVE into one, in which internal names are local.
set(joined ${ARCHIVE}.o)
execute_process(COMMAND ${LINKER} -r --whole-archive ${ARCHIVE} -o ${joined} COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${OBJCOPY} --localize-hidden ${joined} COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE ${ARCHIVE})
execute_process(COMMAND ${AR} rcs ${ARCHIVE} ${joined} COMMAND_ERROR_IS_FATAL ANY)
