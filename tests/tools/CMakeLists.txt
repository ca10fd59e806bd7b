# The report in a browser, the search, the formatter's command, and editors.
seq_add_suite(tools SOURCES editor_test.c fmt_test.c page_test.c search_test.c LIBRARIES seq_test_compiled)
target_include_directories(test_tools PRIVATE ${PROJECT_SOURCE_DIR}/compiler ${PROJECT_SOURCE_DIR}/runtime/include)
