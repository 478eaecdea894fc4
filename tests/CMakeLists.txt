pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# unit/test_*.c: a cmocka program each.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
	get_filename_component(name ${source} NAME_WE)
	add_executable(${name} ${source})
	target_link_libraries(${name} PRIVATE waymark-core PkgConfig::CMOCKA)
	add_test(NAME ${name} COMMAND ${name})
endforeach()

# tools/*.c: small drivers through which the tests in cli/ reach one layer.
file(GLOB tools CONFIGURE_DEPENDS tools/*.c)
foreach(source ${tools})
	get_filename_component(name ${source} NAME_WE)
	add_executable(${name} ${source})
	target_link_libraries(${name} PRIVATE waymark-core)
endforeach()
target_link_libraries(list_options PRIVATE waymark-commands)
