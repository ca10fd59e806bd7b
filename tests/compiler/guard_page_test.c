// In the sanitised build every test of compiled code is also a test of its tails. This shows that an overrun,
// or a read of what nothing wrote, would be noticed.
#include "core/memory.h"

#include <criterion/criterion.h>
#include <math.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef SEQ_GUARD_PAGES

// Linux reports an address that it cannot read, where a load would only crash.
static bool is_readable(const float *number) {
  int ends[2];
  cr_assert_eq(pipe(ends), 0);
  bool readable = syscall(SYS_write, ends[1], number, sizeof *number) > 0;
  close(ends[0]);
  close(ends[1]);
  return readable;
}

Test(guard_page, follows_the_last_float_of_a_block) {
  static const size_t counts[] = {7, 1024, 5000, 19};
  SeqBlock block = {0};
  for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
    cr_assert(seq_block_reserve(&block, counts[i]));
    cr_expect(isnan(block.floats[0]) && isnan(block.floats[counts[i] - 1]));
    cr_expect(is_readable(block.floats + counts[i] - 1));
    cr_expect_not(is_readable(block.floats + counts[i]));
  }
  seq_block_release(&block);
}

#endif
