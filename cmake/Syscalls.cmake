# Lists the system calls that the target's kernel headers know, for src/record/activity/syscalls.c.
execute_process(COMMAND "${CMAKE_C_COMPILER}" -E -dM -include asm/unistd.h -x c /dev/null
	OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "#define __NR_[a-z0-9_]+" calls "${macros}")
list(FILTER calls EXCLUDE REGEX "__NR_(syscalls|arch_specific_syscall)$")
list(TRANSFORM calls REPLACE "#define __NR_(.+)" "SYSCALL(\\1)\n")
list(SORT calls)
list(JOIN calls "" calls)
file(CONFIGURE OUTPUT generated/syscall_list.h CONTENT "${calls}")
set_source_files_properties(src/record/activity/syscalls.c PROPERTIES
	INCLUDE_DIRECTORIES "${PROJECT_BINARY_DIR}/generated")
