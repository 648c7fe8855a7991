# What the Python package holds beside its modules. In one folder, each program finds the worker.
if(SKBUILD)
  # A wheel cannot hold the symbolic links of a versioned library.
  install(PROGRAMS $<TARGET_FILE:milpc_shared> RENAME libmilpc.so
    DESTINATION milpc/native COMPONENT python)
  install(PROGRAMS $<TARGET_FILE:milpc> $<TARGET_FILE:milpc-check>
    $<TARGET_FILE:milpc-worker>
    DESTINATION milpc/native COMPONENT python)
  foreach(command milpc milpc-check)
    install(PROGRAMS python/command.py RENAME ${command} DESTINATION ${SKBUILD_SCRIPTS_DIR}
      COMPONENT python)
  endforeach()
endif()
