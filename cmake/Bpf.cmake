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
# The plain programs leave out cgroups and uprobes, whose types take libbpf a while to find.
set(bpf_folder "${CMAKE_CURRENT_BINARY_DIR}/generated")
foreach(variant plain full)
	string(COMPARE EQUAL ${variant} full is_full)
	add_custom_command(OUTPUT "${bpf_folder}/${variant}.bpf.o" DEPENDS ${bpf_sources} VERBATIM
		COMMAND "${BPF_COMPILER}" ${bpf_flags} -DIS_FULL=${is_full} -o "${bpf_folder}/${variant}.bpf.o"
			-c "${PROJECT_SOURCE_DIR}/src/record/bpf/programs/programs.c")
endforeach()
set_source_files_properties(src/record/bpf/loader.c PROPERTIES
	OBJECT_DEPENDS "${bpf_folder}/plain.bpf.o;${bpf_folder}/full.bpf.o"
	COMPILE_DEFINITIONS "WM_BPF_FOLDER=\"${bpf_folder}\"")
