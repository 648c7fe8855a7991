# libmilpc.so and libmilpc.a. Both export the functions of milpc.h and nothing else.
include(GNUInstallDirs)

add_library(milpc_shared SHARED)
target_link_libraries(milpc_shared PRIVATE milpc_core)
set_target_properties(milpc_shared PROPERTIES OUTPUT_NAME milpc EXPORT_NAME milpc
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# Visibility means nothing to an archive, so its objects are joined and their own names made local.
set(joined ${PROJECT_BINARY_DIR}/milpc.o)
add_custom_command(OUTPUT ${joined}
  COMMAND ${CMAKE_LINKER} -r -o ${joined} $<TARGET_OBJECTS:milpc_core>
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=milpc_* ${joined}
  DEPENDS milpc_core $<TARGET_OBJECTS:milpc_core>
  COMMENT "Joining the library's objects" COMMAND_EXPAND_LISTS VERBATIM)
add_library(milpc_static STATIC ${joined})
set_target_properties(milpc_static PROPERTIES OUTPUT_NAME milpc EXPORT_NAME static
  LINKER_LANGUAGE C)
set(MILPC_DEPENDENCIES protobuf-c jansson nettle csv minizip z lzma pthread m)
target_link_libraries(milpc_static INTERFACE
  $<BUILD_INTERFACE:$<TARGET_PROPERTY:milpc_core,INTERFACE_LINK_LIBRARIES>>
  "$<INSTALL_INTERFACE:${MILPC_DEPENDENCIES}>")
target_link_options(milpc_static INTERFACE
  $<BUILD_INTERFACE:$<TARGET_PROPERTY:milpc_core,INTERFACE_LINK_OPTIONS>>)

foreach(library milpc_shared milpc_static)
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/api> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()

if(MILPC_TESTS)
  # A host whose numbers have a decimal comma, for tests/api.
  add_custom_command(OUTPUT comma/LC_NUMERIC COMMAND localedef -i de_DE -f ISO-8859-1 ./comma)
  add_custom_target(comma_locale DEPENDS comma/LC_NUMERIC)
  add_dependencies(test_api_library comma_locale)
  target_compile_definitions(test_api_library PRIVATE LOCALES_FOLDER="${PROJECT_BINARY_DIR}")
endif()
