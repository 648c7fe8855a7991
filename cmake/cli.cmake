# The command. It holds the library's code itself, which starts faster than loading it.
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(milpc ${cli_sources} support/decimal.c)
add_dependencies(milpc milpc-worker)
target_include_directories(milpc PRIVATE .)
target_link_libraries(milpc PRIVATE milpc_static PkgConfig::JANSSON)
