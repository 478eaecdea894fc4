# libwaymark-signpost, static and shared. It needs only libc, and nothing from the rest of the
# build: another project can include this file and link waymark::signpost.
find_package(Threads REQUIRED)

function(waymark_signpost_library target kind)
	get_filename_component(root "${WAYMARK_SIGNPOST_CMAKE_DIR}" DIRECTORY)
	file(GLOB sources CONFIGURE_DEPENDS "${root}/src/signpost/*.c")
	add_library(${target} ${kind} ${sources})
	set_target_properties(${target} PROPERTIES OUTPUT_NAME waymark-signpost C_STANDARD 17
		C_EXTENSIONS ON C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON
		INTERPROCEDURAL_OPTIMIZATION OFF)
	target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${root}/include>"
		PRIVATE "${root}/src")
	target_compile_definitions(${target} PRIVATE _GNU_SOURCE _FILE_OFFSET_BITS=64)
	# Programs link it whatever their own sanitizers. Lazy binding needs more stack than a
	# signal handler may have, hence -fno-plt. Vector stores make a span slower.
	target_compile_options(${target} PRIVATE -fno-sanitize=all -fasynchronous-unwind-tables
		-fno-plt -fno-tree-vectorize)
	target_link_libraries(${target} PRIVATE Threads::Threads)
	if(kind STREQUAL SHARED)
		set(symbols "${root}/src/signpost/signpost.map")
		set_target_properties(${target} PROPERTIES VERSION 1.0.0 SOVERSION 1
			LINK_DEPENDS "${symbols}")
		# nodelete: its threads' streams outlast a dlclose, and serve again after a dlopen.
		target_link_options(${target} PRIVATE -fno-sanitize=all
			"LINKER:--version-script=${symbols},-z,nodelete,-z,defs")
	endif()
	string(REPLACE waymark- "" name ${target})
	set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
	add_library(waymark::${name} ALIAS ${target})
endfunction()

set(WAYMARK_SIGNPOST_CMAKE_DIR "${CMAKE_CURRENT_LIST_DIR}")
waymark_signpost_library(waymark-signpost STATIC)
waymark_signpost_library(waymark-signpost-shared SHARED)
