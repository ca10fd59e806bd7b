// Makes a test of each file that matches a pattern, so that adding a test is adding a file.
#pragma once

#include <criterion/criterion.h>
#include <criterion/parameterized.h>

// Criterion copies a parameter to another process, so it holds no pointer.
typedef struct {
  char path[512];
} TestFile;

// For a ParameterizedTestParameters. `patterns` is a glob with braces, below the source folder.
struct criterion_test_params find_test_files(const char *patterns);

// 0 or 1, by the file's name alone: for sharing two costly checks among the files.
int half_of(const TestFile *file);

// What follows `marker` on the next line that has it, from *cursor on, or NULL. Counts lines from 1 in *line.
char *next_marked(char **cursor, const char *marker, int *line);
