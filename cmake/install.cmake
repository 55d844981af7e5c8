# `cmake --install`, the package that find_package(Sluice) reads, and the .deb.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Sluice)
install(TARGETS sluice ${folders} EXPORT Sluice INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/sluice TYPE INCLUDE)
install(FILES LICENSE README.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/sluice)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/sluice)
if(SLUICE_BUILD_COMMAND)
  install(TARGETS sluice_command)
  if(TARGET sluice_mpi)
    install(TARGETS sluice_mpi DESTINATION ${CMAKE_INSTALL_LIBDIR}/sluice)
  endif()
endif()

install(EXPORT Sluice NAMESPACE Sluice:: FILE SluiceTargets.cmake DESTINATION ${package_folder})
# A program that was written against one release works with every later one.
write_basic_package_version_file(SluiceConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/SluiceConfig.cmake ${PROJECT_BINARY_DIR}/SluiceConfigVersion.cmake
  DESTINATION ${package_folder})

# A package is for other machines, which may lack this one's instructions.
if(PROJECT_IS_TOP_LEVEL AND NOT SLUICE_NATIVE)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_NAME sluice)
  set(CPACK_PACKAGE_CONTACT "The Sluice maintainers")
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Runtime for TensorFlow graphs with loops and branches")
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
      "The sluice command, and the C++ library with its CMake package.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # Only programs that link the library need these.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
      "libfarmhash-dev, libfmt-dev, libminizip-dev, libprotobuf-dev, libre2-dev, libsnappy-dev, libtbb-dev, libutf8proc-dev")
  include(CPack)
endif()
