#include "support/tools.h"

#include "support/shell.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>

void require_tools(const char *line) {
  if (shell("%s", line).status == 0) return;
  cr_assert_null(getenv("SEQ_SKIP_NOTHING"), "a tool is missing: `%s` fails", line);
  fprintf(stderr, "%s/%s is skipped, as `%s` fails\n", criterion_current_suite->name,
          criterion_current_test->name, line);
  cr_skip_test();
}
