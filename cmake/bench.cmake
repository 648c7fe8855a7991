# Built on request, and only where its yardstick is installed (Debian's libopenblas-dev).
pkg_check_modules(OPENBLAS QUIET IMPORTED_TARGET openblas)
if(OPENBLAS_FOUND)
  foreach(name conv crown)
    add_executable(bench_${name} EXCLUDE_FROM_ALL bench/${name}.c)
    target_link_libraries(bench_${name} PRIVATE milpc_core PkgConfig::OPENBLAS)
  endforeach()
endif()
