# A libFuzzer program for each source file here.
file(GLOB targets CONFIGURE_DEPENDS *.c)
foreach(source ${targets})
	get_filename_component(name ${source} NAME_WE)
	add_executable(${name} ${source})
	target_link_libraries(${name} PRIVATE waymark-core)
	target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()
target_link_options(fuzz_profile PRIVATE -Wl,--wrap=wm_open_regular,--wrap=wm_read_file)
