# Installs the library, the headers, the CMake package `warpvec` and the pkg-config files.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/warpvec)

install(TARGETS warpvec_sundials warpvec_nveccuda EXPORT warpvec-targets)
install(DIRECTORY include/ TYPE INCLUDE)
install(DIRECTORY include-shadows/ DESTINATION ${shadows_includedir})
install(DIRECTORY include-nveccuda/ DESTINATION ${nveccuda_includedir})
install(EXPORT warpvec-targets NAMESPACE warpvec:: DESTINATION ${package_dir})

configure_file(cmake/warpvec-config.cmake.in warpvec-config.cmake @ONLY)
write_basic_package_version_file(warpvec-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/warpvec-config.cmake ${PROJECT_BINARY_DIR}/warpvec-config-version.cmake
  DESTINATION ${package_dir})

# SUNDIALS has no pkg-config file, so ours carries its flags. Our own paths are relative to the file.
get_target_property(sundials_file ${sundials_file_target} LOCATION)
cmake_path(GET sundials_file PARENT_PATH sundials_libdir)
# As a system directory, SUNDIALS' is searched after ours even if the program names it first.
set(sundials_cflags ${sundials_includedirs})
list(REMOVE_ITEM sundials_cflags ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM sundials_cflags PREPEND "-isystem ")
list(JOIN sundials_cflags " " sundials_cflags)
file(RELATIVE_PATH pc_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(name warpvec-sundials warpvec-nveccuda)
  configure_file(cmake/${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
