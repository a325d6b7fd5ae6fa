# The module goes where pip can install it from, and where the system's Python looks under this prefix, if it does.
install(DIRECTORY python/ DESTINATION share/whyslow/python PATTERN "*.c" EXCLUDE PATTERN __pycache__ EXCLUDE)
find_program(SYSTEM_PYTHON python3 PATHS /usr/bin NO_DEFAULT_PATH)
install(CODE "set(python \"${SYSTEM_PYTHON}\")
              set(module \"${CMAKE_SOURCE_DIR}/python/whyslow\")")
install(CODE [[
  execute_process(COMMAND "${python}" -c "if 1:
      import site, sys
      folders = [*site.getsitepackages(), site.getusersitepackages()]
      print(next(folder for folder in folders if folder.startswith(sys.argv[1].rstrip('/') + '/lib')))"
      "${CMAKE_INSTALL_PREFIX}" OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(folder)
    file(INSTALL "${module}" DESTINATION "${folder}" PATTERN __pycache__ EXCLUDE)
  endif()
]])
