# libwaymark: as much of the core as the functions in its version script need.
set(version_script "${PROJECT_SOURCE_DIR}/src/api/waymark.map")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${version_script}")
file(STRINGS "${version_script}" wanted REGEX "^\twm_")
list(FILTER wanted INCLUDE REGEX wm_)
list(TRANSFORM wanted REPLACE "^\t([a-z0-9_]+).*" "LINKER:--undefined=\\1")

add_library(waymark-library SHARED src/api/version.c)
add_library(waymark::waymark ALIAS waymark-library)
set_target_properties(waymark-library PROPERTIES OUTPUT_NAME waymark EXPORT_NAME waymark
	VERSION 1.0.0 SOVERSION 1 LINK_DEPENDS "${version_script}")
target_include_directories(waymark-library PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_link_libraries(waymark-library PRIVATE waymark-core)
target_link_options(waymark-library PRIVATE ${wanted}
	"LINKER:--version-script=${version_script},--no-undefined-version,--as-needed")
# The handler that counter.h installs for SIGTRAP must outlast a dlclose.
target_link_options(waymark-library PRIVATE "LINKER:-z,nodelete")
# Clang leaves a sanitizer's runtime for the program to supply.
if(NOT WAYMARK_SANITIZE AND NOT WAYMARK_FUZZ)
	target_link_options(waymark-library PRIVATE "LINKER:-z,defs")
endif()
