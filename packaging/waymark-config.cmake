# find_package(waymark) gives waymark::waymark, waymark::signpost and waymark::signpost-shared.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/waymark-targets.cmake")
