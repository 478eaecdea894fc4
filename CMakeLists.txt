cmake_minimum_required(VERSION 3.16)
project(waymark VERSION 0.1.0 LANGUAGES C)

# Inside another project, as with FetchContent, we are by default only the signpost library.
string(COMPARE NOTEQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" is_subproject)
option(WAYMARK_SIGNPOSTS_ONLY "Build only libwaymark-signpost, which needs only libc"
	${is_subproject})
if(WAYMARK_SIGNPOSTS_ONLY)
	include(cmake/Signpost.cmake)
	set_target_properties(waymark-signpost-shared PROPERTIES EXCLUDE_FROM_ALL ${is_subproject})
	return()
endif()

option(WAYMARK_TESTS "Build the tests" OFF)
option(WAYMARK_FUZZ "Build the libFuzzer targets (needs clang)" OFF)
option(WAYMARK_WERROR "Treat warnings as errors" OFF)
option(WAYMARK_COVERAGE "Count the lines of the program that run, for gcov" OFF)
set(WAYMARK_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize= takes them")

include(GNUInstallDirs)
include(cmake/Flags.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Bpf.cmake)
include(cmake/Embed.cmake)
include(cmake/Signpost.cmake)
include(cmake/Syscalls.cmake)

# Each layer includes only those before it.
set(layers base abi ring cpython event perfdata object machine unwind symbols tracker language profile record doctor
	stat analysis formats fleet api)
list(TRANSFORM layers REPLACE "(.+)" "src/\\1/*.c" OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS ${patterns})
list(FILTER core_sources EXCLUDE REGEX "/src/(api/version.c$|record/bpf/(programs/|${unused_loader}))")
add_library(waymark-core STATIC ${core_sources})
# One set of objects serves the program and libwaymark.
set_target_properties(waymark-core PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(waymark-core PRIVATE -fno-semantic-interposition)
waymark_track_embedded_files(${core_sources})
target_include_directories(waymark-core PUBLIC src include)
target_link_libraries(waymark-core PUBLIC waymark-dependencies waymark-signpost)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/src/cli/(main.c$|manual/)")
add_library(waymark-commands STATIC ${cli_sources})
target_link_libraries(waymark-commands PUBLIC waymark-core)
if(WAYMARK_COVERAGE)
	# Not the libraries that live in targets, since tests link those into programs of their own.
	target_compile_options(waymark-core PRIVATE --coverage -fprofile-update=atomic)
	target_compile_options(waymark-commands PRIVATE --coverage)
	target_link_options(waymark-core PUBLIC --coverage)
endif()
add_executable(waymark src/cli/main.c)
target_link_libraries(waymark PRIVATE waymark-commands)

include(cmake/Heap.cmake)
include(cmake/Library.cmake)
include(cmake/Install.cmake)

if(WAYMARK_TESTS)
	enable_testing()
	add_subdirectory(tests)
endif()
if(WAYMARK_FUZZ)
	add_subdirectory(fuzz)
endif()
