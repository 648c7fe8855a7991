# The command. It holds the library's code itself, which starts faster than loading it.
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/cli/check/[^/]*$")
add_executable(milpc ${cli_sources} support/decimal.c)
add_dependencies(milpc milpc-worker milpc-check)
target_include_directories(milpc PRIVATE .)
target_link_libraries(milpc PRIVATE milpc_static PkgConfig::JANSSON)
