# The BPF programs: clang compiles them, and src/record/bpf/loader.c embeds them. Where clang or
# libbpf 1.0 is missing, waymark is built without them, and `waymark doctor` says so.
find_program(BPF_COMPILER clang)
# Only its headers: the recorder loads it when it may use it.
pkg_check_modules(LIBBPF QUIET libbpf>=1.0)
if(NOT BPF_COMPILER OR NOT LIBBPF_FOUND)
	message(WARNING "Building without BPF, which needs clang and libbpf 1.0")
	set(unused_loader loader.c)
	return()
endif()
set(unused_loader no_loader.c)

set(bpf_object "${CMAKE_CURRENT_BINARY_DIR}/generated/programs.bpf.o")
file(GLOB bpf_sources CONFIGURE_DEPENDS src/record/bpf/programs/* src/record/bpf/protocol.h
	src/cpython/reading.h src/cpython/walk.h)
list(TRANSFORM CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES PREPEND -idirafter OUTPUT_VARIABLE bpf_flags)
# Every instruction costs the verifier time at the start of each recording.
list(APPEND bpf_flags -target bpf -mcpu=v3 -O2 -fno-unroll-loops -g -Wall -Wextra -Wno-missing-field-initializers
	"-I${PROJECT_SOURCE_DIR}/src" "-ffile-prefix-map=${PROJECT_SOURCE_DIR}=.")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
	list(APPEND bpf_flags -DWM_BPF_ARM64)
endif()
if(WAYMARK_WERROR)
	list(APPEND bpf_flags -Werror)
endif()
add_custom_command(OUTPUT "${bpf_object}" DEPENDS ${bpf_sources} VERBATIM
	COMMAND "${BPF_COMPILER}" ${bpf_flags} -o "${bpf_object}"
		-c "${PROJECT_SOURCE_DIR}/src/record/bpf/programs/programs.c")
set_source_files_properties(src/record/bpf/loader.c PROPERTIES OBJECT_DEPENDS "${bpf_object}"
	COMPILE_DEFINITIONS "WM_BPF_OBJECT=\"${bpf_object}\"")
