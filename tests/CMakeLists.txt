# seq_add_suite(NAME [BUILDS] [COST N] SOURCES ... [LIBRARIES ...]) builds one Criterion program and registers it.
# Suites run side by side, the costliest first, but only one at a time of those that run a build in this folder.
function(seq_add_suite name)
  cmake_parse_arguments(suite BUILDS COST "SOURCES;LIBRARIES" ${ARGN})
  add_executable(test_${name} ${suite_SOURCES})
  target_link_libraries(test_${name} PRIVATE seq_test_support ${suite_LIBRARIES})
  add_test(NAME ${name} COMMAND test_${name})
  # Criterion passes a leak unless ASan aborts, and passes a run in which nothing was tested.
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT ASAN_OPTIONS=abort_on_error=1
    FAIL_REGULAR_EXPRESSION "Tested: 0 ")
  if(suite_COST)
    set_tests_properties(${name} PROPERTIES COST ${suite_COST})
  endif()
  if(suite_BUILDS)
    set_tests_properties(${name} PROPERTIES RESOURCE_LOCK build_folder)
  endif()
endfunction()

add_library(seq_test_support STATIC support/expect.c support/shell.c support/tools.c)
target_include_directories(seq_test_support PUBLIC .)
target_link_libraries(seq_test_support PUBLIC PkgConfig::criterion PkgConfig::jansson m)
target_compile_definitions(seq_test_support PUBLIC
  SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  SEQC="${PROJECT_BINARY_DIR}/seqc")

add_subdirectory(compiler)
add_subdirectory(runtime)
add_subdirectory(examples)
add_subdirectory(libraries)
add_subdirectory(tools)
# All that the sanitisers would see there, they see in the other suites.
if(NOT SEQ_SANITIZE)
  add_subdirectory(gpu)
endif()
# Python cannot load a sanitised library.
if(NOT SEQ_SANITIZERS)
  add_subdirectory(python)
endif()
