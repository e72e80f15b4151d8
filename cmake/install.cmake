# What `cmake --install` and CPack deliver: the executable, the library with its CMake package, the decks
# and the manual.

include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/miniclust)
set(header_folder ${CMAKE_INSTALL_INCLUDEDIR}/miniclust)

set_target_properties(miniclust_base PROPERTIES EXPORT_NAME base)
set_target_properties(miniclust_core PROPERTIES EXPORT_NAME core)
install(TARGETS miniclust)
install(TARGETS miniclust_base miniclust_core EXPORT miniclust INCLUDES DESTINATION ${header_folder})
foreach(header IN LISTS MINICLUST_PUBLIC_HEADERS)
  get_filename_component(folder ${header} DIRECTORY)
  install(FILES ${header} DESTINATION ${header_folder}/${folder})
endforeach()
install(EXPORT miniclust NAMESPACE miniclust:: FILE miniclustTargets.cmake DESTINATION ${package_folder})

configure_package_config_file(cmake/miniclustConfig.cmake.in miniclustConfig.cmake
                              INSTALL_DESTINATION ${package_folder})
write_basic_package_version_file(miniclustConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/miniclustConfig.cmake ${PROJECT_BINARY_DIR}/miniclustConfigVersion.cmake
        DESTINATION ${package_folder})

install(DIRECTORY inputs DESTINATION ${CMAKE_INSTALL_DATADIR}/miniclust USE_SOURCE_PERMISSIONS)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md CHANGELOG.md CITATION.cff LICENSE TYPE DOC)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME miniclust-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  set(CPACK_SOURCE_IGNORE_FILES "/\\\\.git/" "^${PROJECT_SOURCE_DIR}/build[^/]*/")
  include(CPack)
endif()
