# Libraries, imports and installs, used from outside the source tree.
seq_add_suite(libraries BUILDS COST 50
  SOURCES
    building_test.c
    capture_test.c
    import_test.c
    install_test.c
    licences_test.c
    loading_test.c
    pedal_test.c
    predicting_test.c
    streaming_test.c
    tasks_test.c
    web_test.c
  LIBRARIES seq_test_compiled)
target_compile_definitions(test_libraries PRIVATE BUILD_DIR="${PROJECT_BINARY_DIR}")

# The tests compile these callers themselves. Here they get headers, and so the warnings and the linter.
set(fade ${CMAKE_CURRENT_SOURCE_DIR}/programs/fade.seq)
set(tag ${PROJECT_SOURCE_DIR}/tests/runtime/programs/tag)
add_custom_command(OUTPUT stream/m.h whole/m.h DEPENDS seqc
  COMMAND ${CMAKE_COMMAND} -E make_directory stream whole
  COMMAND seqc build ${fade} --emit static --name m -o stream/m.a
  COMMAND seqc build ${tag}.seq --weights ${tag}.safetensors --emit static --name m -o whole/m.a)
add_library(library_callers OBJECT callers/realtime.c callers/frugal.c callers/list.c callers/say.c stream/m.h)
target_include_directories(library_callers PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/stream)
set_source_files_properties(callers/frugal.c callers/list.c callers/say.c PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/whole)

# The pedal is built here too, for the warnings, the linter and the sanitisers. Without its packages, its tests are skipped.
pkg_check_modules(lilv IMPORTED_TARGET lilv-0 lv2>=1.18)
pkg_check_modules(speexdsp speexdsp)
if(lilv_FOUND AND speexdsp_FOUND)
  include(${PROJECT_SOURCE_DIR}/packaging/seq-add-library.cmake)
  add_executable(Seq::seqc ALIAS seqc)
  add_subdirectory(${PROJECT_SOURCE_DIR}/examples/pedal pedal)
  add_executable(pedal_host host/allocations.c host/host.c)
  target_link_libraries(pedal_host PRIVATE PkgConfig::lilv Threads::Threads)
  add_dependencies(test_libraries pedal pedal_host)
endif()

set(varied ${CMAKE_CURRENT_SOURCE_DIR}/programs/varied.seq)
set(ported ${CMAKE_CURRENT_SOURCE_DIR}/programs/ported.seq)
add_custom_command(OUTPUT swap/m.h swap/one.h swap/two.h DEPENDS seqc
  COMMAND ${CMAKE_COMMAND} -E make_directory swap
  COMMAND seqc build ${varied} --emit static --cpu x86-64 --loadable --name m -o swap/m.a
  COMMAND seqc build ${ported} --emit static --cpu x86-64 --name one -o swap/one.a
  COMMAND seqc build ${ported} --emit static --cpu x86-64 --name two -o swap/two.a)
add_library(swapping_caller OBJECT callers/swap.c swap/m.h)
target_include_directories(swapping_caller PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/swap)
