# milpc-check. It gets no object from passes/, backend/, search/ or mrf/, so a call into one of them
# fails to link. Of api/ and cli/ it has the files that read a model and a region.
set(checker_api "(about|assignment|call|check|checksum|claim|files|instances|networks|open|problem|restate)")
set(checker_folders "support|ir|frontend|checker|generated")
set(checker_pattern "milpc_core.dir/([.]/)?((${checker_folders})/|api/${checker_api}[.]c)")
add_custom_command(OUTPUT checker.o
  COMMAND ${CMAKE_LINKER} -r -o checker.o
    "$<FILTER:$<TARGET_OBJECTS:milpc_core>,INCLUDE,${checker_pattern}>"
  DEPENDS milpc_core $<TARGET_OBJECTS:milpc_core>
  COMMENT "Joining the checker's objects" COMMAND_EXPAND_LISTS VERBATIM)
add_executable(milpc-check cli/check/main.c cli/arguments.c cli/help.c cli/indices.c cli/options.c
  cli/print.c cli/source.c cli/watch.c checker.o)
target_include_directories(milpc-check PRIVATE . api)
target_link_libraries(milpc-check PRIVATE $<TARGET_PROPERTY:milpc_core,INTERFACE_LINK_LIBRARIES>)
target_link_options(milpc-check PRIVATE $<TARGET_PROPERTY:milpc_core,INTERFACE_LINK_OPTIONS>)

