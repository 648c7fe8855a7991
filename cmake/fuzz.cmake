# Each tests/fuzz/NAME.c becomes the libFuzzer program fuzz_NAME. It needs Clang:
#   CC=clang cmake -S . -B build-fuzz -DMILPC_FUZZ=ON -DMILPC_SANITIZE=address,undefined
option(MILPC_FUZZ "Build the libFuzzer targets" OFF)

if(MILPC_FUZZ)
  # An empty list is NULL plus 0, which only Clang reports.
  target_compile_options(milpc_core PRIVATE -fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow)
  # The other programs link the instrumented objects too, and need their callbacks.
  target_link_options(milpc_core INTERFACE -fsanitize=fuzzer-no-link)
  # Lowers the importer's memory budget to what a fuzzer can afford.
  target_compile_definitions(milpc_core PRIVATE FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
  if(MILPC_SANITIZE MATCHES address)
    # Clang lacks this macro of GCC's, by which the arena makes overruns visible.
    target_compile_definitions(milpc_core PRIVATE __SANITIZE_ADDRESS__)
  endif()
  file(GLOB fuzzers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/fuzz/*.c)
  foreach(fuzzer IN LISTS fuzzers)
    get_filename_component(name ${fuzzer} NAME_WE)
    add_executable(fuzz_${name} ${fuzzer})
    target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer -Wno-missing-prototypes)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    target_link_libraries(fuzz_${name} PRIVATE milpc_core)
  endforeach()
endif()
