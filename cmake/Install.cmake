# What `cmake --install` lays out: the library, its headers, the command, and a
# package for find_package. Every path is relative, so the prefix may be moved.
include(CMakePackageConfigHelpers)

set_target_properties(opsmith-command PROPERTIES
  EXPORT_NAME command INSTALL_RPATH $ORIGIN/../lib)
install(TARGETS opsmith opsmith-command EXPORT opsmith
        LIBRARY DESTINATION lib
        RUNTIME DESTINATION bin
        INCLUDES DESTINATION include include/opsmith/external)
install(DIRECTORY include/opsmith DESTINATION include)

# In a folder of its own, so that it replaces nobody's copy.
find_file(OPSMITH_DLPACK_HEADER dlpack/dlpack.h REQUIRED)
install(FILES ${OPSMITH_DLPACK_HEADER} DESTINATION include/opsmith/external/dlpack)

set(package lib/cmake/opsmith)
install(EXPORT opsmith FILE opsmithConfig.cmake NAMESPACE opsmith::
        DESTINATION ${package})
write_basic_package_version_file(opsmithConfigVersion.cmake
                                 COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/opsmithConfigVersion.cmake
        DESTINATION ${package})

install(FILES LICENSE NOTICE DESTINATION share/doc/opsmith)
install(DIRECTORY licenses DESTINATION share/doc/opsmith)
