# What `cmake --install` and `cpack` deliver. The worker's rule is in worker.cmake.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS milpc milpc-check)
install(TARGETS milpc_shared milpc_static EXPORT milpc)
install(FILES api/milpc.h TYPE INCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/milpc)
install(EXPORT milpc NAMESPACE milpc:: FILE milpcConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(milpcConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/milpcConfigVersion.cmake DESTINATION ${package_dir})

# Relative to the file itself, so that it holds under any prefix.
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN MILPC_DEPENDENCIES " -l" pc_dependencies)
file(CONFIGURE OUTPUT milpc.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${libdir}/@pc_includedir@

Name: milpc
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -lmilpc
Libs.private: -l@pc_dependencies@
]])
install(FILES ${PROJECT_BINARY_DIR}/milpc.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

add_custom_command(TARGET milpc POST_BUILD BYPRODUCTS milpc.1.gz milpc.bash
  COMMAND milpc manual man | gzip -9n > milpc.1.gz
  COMMAND milpc manual bash > milpc.bash)
install(FILES ${PROJECT_BINARY_DIR}/milpc.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/milpc.bash RENAME milpc
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(DIRECTORY examples/digits examples/fields examples/cbc
  DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The milpc maintainers")
set(CPACK_PACKAGE_DESCRIPTION "milpc compiles ONNX networks to exact mixed-integer linear programs,
verifies and optimizes them, and finds MAP labellings of Markov random fields.
This package holds the command, the C library and its header.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libopenblas0) # CSDP spends its time in BLAS
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
