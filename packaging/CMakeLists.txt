# seqc holds the prelude and the runtime, so it is all that a prefix needs, wherever that is moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set_target_properties(seqc PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS seqc)

configure_file(seqc.1.in seqc.1 @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/seqc.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES seqc.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME seqc)
install(FILES ${SEQ_NOTICES}/seqc.txt DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(DIRECTORY ${SEQ_NOTICES} DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
  DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples DESTINATION ${CMAKE_INSTALL_DOCDIR}
  USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/editors DESTINATION ${CMAKE_INSTALL_DATADIR}/seq)

# The package holds no library, so it serves a cross build too.
set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/seq)
configure_package_config_file(seq-config.cmake.in seq-config.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_BINDIR NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(seq-config-version.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/seq-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/seq-config-version.cmake
  seq-add-library.cmake DESTINATION ${package_folder})

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Seq project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "compiler for recurrent and attention models")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "seqc compiles a model's equations to an executable that trains and predicts,\nor to a small library to ship.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
# dpkg-shlibdeps finds what seqc loads. These are the tools that link a model, and what a model loads for CSV.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "gcc, binutils, libc6-dev, libcsv3")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libsndfile1, libsoxr0, libsentencepiece0")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, libopenmpi-dev, gcc-aarch64-linux-gnu, libc6-dev-arm64-cross, \
clang-19, lld-19, wasi-libc, libclang-rt-19-dev-wasm32, curl, sox, python3-matplotlib, python3-sklearn")
set(CPACK_OUTPUT_CONFIG_FILE ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
include(CPack)
