# libwaymark-heap.so, which `record --heap` preloads. It has its own copy of the signpost transport.
file(GLOB heap_sources CONFIGURE_DEPENDS src/heap/*.c)
set(heap_symbols "${PROJECT_SOURCE_DIR}/src/heap/heap.map")
add_library(waymark-heap MODULE ${heap_sources} src/signpost/stream_writer.c src/signpost/process.c
	src/signpost/limits.c src/signpost/stack.c src/cpython/version.c)
set_target_properties(waymark-heap PROPERTIES C_VISIBILITY_PRESET hidden
	INTERPROCEDURAL_OPTIMIZATION OFF LINK_DEPENDS "${heap_symbols}")
target_include_directories(waymark-heap PRIVATE src include)
# The recorder counts on the library's frames being there, so no call may become a jump.
target_compile_options(waymark-heap PRIVATE -fno-sanitize=all -fasynchronous-unwind-tables -fno-plt
	-fno-optimize-sibling-calls)
foreach(function malloc calloc realloc free aligned_alloc posix_memalign)
	target_compile_options(waymark-heap PRIVATE -fno-builtin-${function})
endforeach()
target_link_libraries(waymark-heap PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(waymark-heap PRIVATE -fno-sanitize=all
	"LINKER:--version-script=${heap_symbols},-z,now,-z,defs")
add_dependencies(waymark waymark-heap)

# The program finds it by a relative path, so that an installed tree can be moved.
install(TARGETS waymark-heap DESTINATION "${CMAKE_INSTALL_LIBDIR}/waymark")
file(RELATIVE_PATH heap_dir "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}/waymark")
set_source_files_properties(src/record/target/preload.c PROPERTIES
	COMPILE_DEFINITIONS "WM_HEAP_DIRECTORY=\"${heap_dir}\"")
