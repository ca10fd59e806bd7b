add_test(NAME python COMMAND ${PROJECT_SOURCE_DIR}/scripts/test-python)
set_tests_properties(python PROPERTIES ENVIRONMENT BUILD_DIR=${PROJECT_BINARY_DIR} SKIP_RETURN_CODE 77)
