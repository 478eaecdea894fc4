# The libraries that waymark links. scripts/packages.txt names their Debian packages.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LINKED REQUIRED IMPORTED_TARGET libdw libelf libzstd libdeflate libisal liblzma)
# Only its headers: script loads it when a recording has tracepoints.
pkg_check_modules(TRACEEVENT REQUIRED libtraceevent)
# Static, since each shared library slows the start of every command.
find_library(IBERTY_LIBRARY iberty REQUIRED)
find_library(UTF8PROC_LIBRARY NAMES libutf8proc.a REQUIRED)
find_library(YAJL_LIBRARY yajl_s REQUIRED)

add_library(waymark-dependencies INTERFACE)
target_link_libraries(waymark-dependencies INTERFACE PkgConfig::LINKED ${IBERTY_LIBRARY}
	${UTF8PROC_LIBRARY} ${YAJL_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS} m)

# Only their headers: fleets load libcurl when they need it, and xxHash is all in its header.
pkg_check_modules(HEADERS REQUIRED libcurl libxxhash)
target_include_directories(waymark-dependencies SYSTEM INTERFACE ${HEADERS_INCLUDE_DIRS})
