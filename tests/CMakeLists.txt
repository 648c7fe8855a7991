pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)
pkg_check_modules(MPFR REQUIRED IMPORTED_TARGET mpfr)

# Each FOLDER/test_NAME.c is one Check suite and one program; the other files are their helpers.
file(GLOB_RECURSE suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c)
file(GLOB helpers CONFIGURE_DEPENDS helpers/*.c)
add_library(milpc_testing STATIC ${helpers})
target_include_directories(milpc_testing PUBLIC .)
target_compile_definitions(milpc_testing PUBLIC TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(milpc_testing PUBLIC milpc_core PkgConfig::CHECK PkgConfig::MPFR)

foreach(suite IN LISTS suites)
  string(REGEX REPLACE "\\.c$" "" name ${suite})
  string(REPLACE "/test_" "_" name test_${name})
  add_executable(${name} ${suite})
  target_link_libraries(${name} PRIVATE milpc_testing)
  # Beside the solver worker, which the library looks for next to its own file.
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_test(NAME ${name} COMMAND ${name})
endforeach()
