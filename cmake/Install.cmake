# What `make install` installs. No file names the prefix, so an installed tree can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS waymark)
install(TARGETS waymark-library waymark-signpost waymark-signpost-shared EXPORT waymark
	INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/waymark TYPE INCLUDE)
install(DIRECTORY docs/ TYPE DOC)
install(FILES python/waymark.py DESTINATION lib/python3/dist-packages)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/waymark")
write_basic_package_version_file(waymark-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT waymark NAMESPACE waymark:: FILE waymark-targets.cmake DESTINATION "${package_dir}")
install(FILES packaging/waymark-config.cmake "${PROJECT_BINARY_DIR}/waymark-config-version.cmake"
	DESTINATION "${package_dir}")

file(RELATIVE_PATH includedir_from_libdir "${CMAKE_INSTALL_FULL_LIBDIR}"
	"${CMAKE_INSTALL_FULL_INCLUDEDIR}")
foreach(name waymark waymark-signpost)
	configure_file(packaging/${name}.pc.in ${name}.pc @ONLY)
	install(FILES "${PROJECT_BINARY_DIR}/${name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endforeach()

# Man pages and completion come from the commands' tables, through a program that must run here.
add_custom_target(waymark-manuals ALL)
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
	message(STATUS "No man pages or completion without CMAKE_CROSSCOMPILING_EMULATOR")
	return()
endif()
file(GLOB manual_sources CONFIGURE_DEPENDS src/cli/manual/*.c)
add_executable(write-manuals ${manual_sources})
target_link_libraries(write-manuals PRIVATE waymark-commands)
add_custom_command(OUTPUT manuals/waymark.1
	COMMAND "${CMAKE_COMMAND}" -E remove_directory manuals
	COMMAND "${CMAKE_COMMAND}" -E make_directory manuals
	COMMAND write-manuals manuals
	DEPENDS write-manuals)
add_custom_target(waymark-manual-files DEPENDS manuals/waymark.1)
add_dependencies(waymark-manuals waymark-manual-files)

set(manuals "${PROJECT_BINARY_DIR}/manuals")
install(DIRECTORY "${manuals}/" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1" FILES_MATCHING PATTERN *.1)
install(FILES "${manuals}/waymark.bash" RENAME waymark
	DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
install(FILES "${manuals}/waymark.zsh" RENAME _waymark
	DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/site-functions")
