cmake_minimum_required(VERSION 3.16)
project(waymark VERSION 0.1.0 LANGUAGES C)

option(WAYMARK_TESTS "Build the tests" OFF)
option(WAYMARK_FUZZ "Build the libFuzzer targets (needs clang)" OFF)
option(WAYMARK_WERROR "Treat warnings as errors" OFF)
set(WAYMARK_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize= takes them")

include(GNUInstallDirs)
include(cmake/Flags.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)
include(cmake/Signpost.cmake)

# Each layer includes only those before it.
set(layers base abi ring event perfdata object machine unwind symbols profile record analysis
	formats)
list(TRANSFORM layers REPLACE "(.+)" "src/\\1/*.c" OUTPUT_VARIABLE patterns)
file(GLOB core_sources CONFIGURE_DEPENDS ${patterns})
add_library(waymark-core STATIC ${core_sources})
waymark_track_embedded_files(${core_sources})
target_include_directories(waymark-core PUBLIC src include)
target_link_libraries(waymark-core PUBLIC waymark-dependencies waymark-signpost)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(waymark ${cli_sources})
target_link_libraries(waymark PRIVATE waymark-core)
install(TARGETS waymark)

if(WAYMARK_TESTS)
	enable_testing()
	add_subdirectory(tests)
endif()
if(WAYMARK_FUZZ)
	add_subdirectory(fuzz)
endif()
