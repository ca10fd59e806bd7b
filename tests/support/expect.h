// Assertions on text that show the text when they fail, as Criterion's own do not.
#pragma once

#include "support/count.h"

#include <criterion/criterion.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT_TEXT(found, wanted)                                                                           \
  do {                                                                                                       \
    const char *found_text = (found);                                                                        \
    const char *wanted_text = (wanted);                                                                      \
    cr_expect_eq(strcmp(found_text, wanted_text), 0, "\nfound:  %s\nwanted: %s", found_text, wanted_text);   \
  } while (0)

#define EXPECT_PART(found, part)                                                                             \
  do {                                                                                                       \
    const char *found_text = (found);                                                                        \
    cr_expect_not_null(strstr(found_text, (part)), "\nfound: %s\nlacks: %s", found_text, (part));            \
  } while (0)

// The command must exit with `status`, print nothing, and say just `message` on standard error.
void expect_failure(int status, const char *command, const char *message);
// The command must exit with `status`, and say something that holds `part`.
void expect_refusal(int status, const char *command, const char *part);
