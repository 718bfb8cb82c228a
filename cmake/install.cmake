# Installs the headers and the package files behind find_package(ot), and describes the CPack archive.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/ot)
configure_package_config_file(cmake/ot-config.cmake.in ot-config.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(ot-config-version.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

install(TARGETS ot EXPORT ot-targets)
install(EXPORT ot-targets NAMESPACE ot:: DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/ot-config.cmake ${PROJECT_BINARY_DIR}/ot-config-version.cmake
        DESTINATION ${package_dir})
install(DIRECTORY include/ot TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME ot-${PROJECT_VERSION})
  include(CPack)
endif()
