# For src/base/embed.h. The compiler does not report the files that the assembler includes.
function(waymark_track_embedded_files)
	set(viewer "${PROJECT_SOURCE_DIR}/viewer")
	set(patterns model/*.js panels/*.js timeline/*.js ui/*.js style/*.css)
	list(TRANSFORM patterns PREPEND "${viewer}/")
	file(GLOB page_files CONFIGURE_DEPENDS RELATIVE "${viewer}" ${patterns})
	file(GLOB embedded CONFIGURE_DEPENDS ${patterns} "${viewer}/flame/*")
	list(JOIN page_files "," page_files)
	foreach(source IN LISTS ARGN)
		file(STRINGS "${source}" uses REGEX "base/embed\\.h")
		if(uses)
			set_source_files_properties("${source}" PROPERTIES OBJECT_DEPENDS "${embedded}"
				COMPILE_DEFINITIONS
				"WM_SOURCE_ROOT=\"${PROJECT_SOURCE_DIR}\";WM_PAGE_FILES=\"${page_files}\"")
		endif()
	endforeach()
endfunction()
