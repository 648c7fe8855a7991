cmake_minimum_required(VERSION 3.25)
project(milpc VERSION 0.1.0 LANGUAGES C
  DESCRIPTION "Compiler from neural networks to exact MILPs, and verifier")

option(MILPC_TESTS "Build the Check suites" OFF)
set(MILPC_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes)
# Not --gc-sections: ld 2.40 aborts when it drops a multiversioned function that has debug data.
add_link_options(LINKER:--as-needed)
if(MILPC_SANITIZE)
  add_compile_options(-fsanitize=${MILPC_SANITIZE} -fno-sanitize-recover=all -g)
  add_link_options(-fsanitize=${MILPC_SANITIZE})
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(LibLZMA REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(MINIZIP REQUIRED IMPORTED_TARGET minizip)
pkg_check_modules(NETTLE REQUIRED IMPORTED_TARGET nettle)
find_library(CSV_LIBRARY csv REQUIRED)

# The library's folders, each of which includes only those before it.
set(core_folders support ir frontend checker passes backend search mrf api)
list(TRANSFORM core_folders APPEND /*.c OUTPUT_VARIABLE core_patterns)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS ${core_patterns})
list(FILTER core_sources EXCLUDE REGEX "/solver/worker/[^/]*$")
add_library(milpc_core OBJECT ${core_sources})
target_include_directories(milpc_core PUBLIC . api)
target_link_libraries(milpc_core PUBLIC PkgConfig::JANSSON PkgConfig::MINIZIP PkgConfig::NETTLE
  ${CSV_LIBRARY} Threads::Threads ZLIB::ZLIB LibLZMA::LibLZMA m)
set_source_files_properties(api/about.c PROPERTIES
  COMPILE_DEFINITIONS MILPC_VERSION="${PROJECT_VERSION}")

if(MILPC_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

file(GLOB parts CONFIGURE_DEPENDS cmake/*.cmake)
foreach(part IN LISTS parts)
  include(${part})
endforeach()
