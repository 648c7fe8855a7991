# milpc-worker, the only program that links the solvers, and how the library finds it.
include(GNUInstallDirs)
pkg_check_modules(CBC REQUIRED IMPORTED_TARGET cbc)
find_library(CSDP_LIBRARY sdp REQUIRED)

file(GLOB worker_sources CONFIGURE_DEPENDS backend/solver/worker/*.c)
add_executable(milpc-worker ${worker_sources}
  backend/solver/channel.c backend/program.c support/arena.c support/error.c
  support/job.c support/threads.c)
target_include_directories(milpc-worker PRIVATE .)
target_link_libraries(milpc-worker PRIVATE PkgConfig::CBC ${CSDP_LIBRARY} Threads::Threads m)
if(MILPC_TESTS)
  add_dependencies(milpc_testing milpc-worker)
endif()

set(MILPC_WORKER_DIR ${CMAKE_INSTALL_LIBEXECDIR}/milpc CACHE STRING "Where milpc-worker goes")
install(TARGETS milpc-worker DESTINATION ${MILPC_WORKER_DIR})
cmake_path(ABSOLUTE_PATH MILPC_WORKER_DIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
  OUTPUT_VARIABLE installed)
file(RELATIVE_PATH from_bindir ${CMAKE_INSTALL_FULL_BINDIR} ${installed})
file(RELATIVE_PATH from_libdir ${CMAKE_INSTALL_FULL_LIBDIR} ${installed})
set_property(SOURCE backend/solver/process.c APPEND PROPERTY COMPILE_DEFINITIONS
  WORKER_INSTALLED="${installed}" WORKER_FROM_BINDIR="${from_bindir}"
  WORKER_FROM_LIBDIR="${from_libdir}")
