#include "support/expect.h"

#include "support/shell.h"

void expect_failure(int status, const char *command, const char *message) {
  Outcome outcome = shell("%s", command);
  cr_expect_eq(outcome.status, status, "`%s` exited %d", command, outcome.status);
  EXPECT_TEXT(outcome.out, "");
  EXPECT_TEXT(outcome.err, message);
}

void expect_refusal(int status, const char *command, const char *part) {
  Outcome outcome = shell("%s", command);
  cr_expect_eq(outcome.status, status, "`%s` exited %d: %s", command, outcome.status, outcome.err);
  EXPECT_PART(outcome.err, part);
}
