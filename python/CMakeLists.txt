if(MINICLUST_BUILD_PYTHON)
  add_subdirectory(module)
endif()
if(SKBUILD) # pip installs the sources and the commands itself.
  return()
endif()

# The build folder's python/ holds the package, as links to the sources beside the module.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} miniclust/*.py)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/miniclust)
foreach(source IN LISTS sources ITEMS miniclust/commands)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${CMAKE_CURRENT_BINARY_DIR}/${source} SYMBOLIC)
endforeach()

set(MINICLUST_PYTHON "/usr/bin/env python3" CACHE STRING "Interpreter of the Python commands")

set(installed_package ${CMAKE_INSTALL_DATADIR}/miniclust/python)
file(RELATIVE_PATH installed_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/miniclust/python)
foreach(name import export plot)
  set(command miniclust-${name})
  set(module ${name}_command)
  set(executable FILE_PERMISSIONS OWNER_WRITE OWNER_READ OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  set(package_folder ${CMAKE_CURRENT_SOURCE_DIR})
  configure_file(launcher.py.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${command} ${executable} @ONLY)
  set(package_folder ${installed_folder})
  configure_file(launcher.py.in ${command} @ONLY)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/${command} TYPE BIN)
endforeach()
install(DIRECTORY miniclust/commands DESTINATION ${installed_package}/miniclust FILES_MATCHING PATTERN *.py
        PATTERN __pycache__ EXCLUDE)
install(FILES miniclust/__init__.py DESTINATION ${installed_package}/miniclust)
install(FILES requirements.txt DESTINATION ${installed_package})
