# For src/base/embed.h. The compiler does not report the files that the assembler includes.
function(waymark_track_embedded_files)
	file(GLOB_RECURSE embedded CONFIGURE_DEPENDS viewer/*.js viewer/*.css viewer/*.html)
	list(FILTER embedded EXCLUDE REGEX /node_modules/)
	foreach(source IN LISTS ARGN)
		file(STRINGS "${source}" uses REGEX "base/embed\\.h")
		if(uses)
			set_source_files_properties("${source}" PROPERTIES OBJECT_DEPENDS "${embedded}"
				COMPILE_DEFINITIONS WM_SOURCE_ROOT="${PROJECT_SOURCE_DIR}")
		endif()
	endforeach()
endfunction()
