#include "cli/capacity.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/sysinfo.h>

// A container sees its own control group as the root. Without a limit, the file holds `max` or a huge number.
static const char *const limit_files[] = {"/sys/fs/cgroup/memory.max",
                                          "/sys/fs/cgroup/memory/memory.limit_in_bytes"};

size_t memory_capacity(void) {
  struct sysinfo machine;
  (void)sysinfo(&machine);
  size_t bytes = machine.totalram * machine.mem_unit;
  for (size_t i = 0; i < sizeof limit_files / sizeof *limit_files; i++) {
    FILE *file = fopen(limit_files[i], "re");
    if (!file) continue;
    char text[32];
    size_t limit = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    if (limit > 0 && limit < bytes) bytes = limit;
    (void)fclose(file);
  }
  return bytes + (machine.totalswap * machine.mem_unit);
}
