// `seqc fmt`: finds the programs under each path, and lays them out or checks that they are.
#include "base/report.h"
#include "commands/command.h"
#include "common/replacement.h"
#include "driver/link.h"
#include "elaborate/elaborate.h"
#include "syntax/format.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
  bool only_checks;
} FmtOptions;

static int compare_names(const FTSENT **a, const FTSENT **b) {
  return strcmp((*a)->fts_name, (*b)->fts_name);
}

// The .seq files at any depth, but not those that are hidden or behind a link.
static void add_folder(Arena *arena, const char *path, Strings *files, Diagnostics *diagnostics) {
  FTS *walk =
      fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);
  for (FTSENT *entry; walk && (entry = fts_read(walk));) {
    const char *suffix = strrchr(entry->fts_name, '.');
    if (entry->fts_level > 0 && entry->fts_name[0] == '.')
      fts_set(walk, entry, FTS_SKIP);
    else if (entry->fts_info == FTS_DNR)
      error_at(diagnostics, NOWHERE, "cannot read %s: %s", entry->fts_path, strerror(entry->fts_errno));
    else if (entry->fts_info == FTS_F && suffix && !strcmp(suffix, ".seq"))
      PUSH(arena, *files, arena_format(arena, "%s", entry->fts_path));
  }
  if (walk) fts_close(walk);
}

static void replace_file(const Source *text, Diagnostics *diagnostics) {
  SeqReplacement file;
  SeqError error;
  bool ok = seq_replacement_begin(&file, text->name, &error);
  if (ok) fwrite(text->text, 1, (size_t)text->length, file.stream);
  if (!ok || !seq_replacement_commit(&file, &error)) error_at(diagnostics, NOWHERE, "%s", error.message);
}

// False if it is only checked, and would change.
static bool format_file(Arena *arena, const char *path, bool only_checks, Diagnostics *diagnostics) {
  const Source *source = load_source(arena, path, diagnostics);
  const Source *formatted = source ? format_source(arena, source, diagnostics) : NULL;
  if (!formatted) return true;
  bool is_same = is_saved_alike(source, formatted);
  if (only_checks && !is_same) {
    print_harmless(stdout, source->name);
    putchar('\n');
  }
  if (only_checks) return is_same;
  if (!strcmp(path, "-"))
    write_output(path, (Code){formatted->text, (size_t)formatted->length}, diagnostics);
  else if (!is_same)
    replace_file(formatted, diagnostics);
  return true;
}

// Each file has diagnostics of its own, so that one with too many errors does not end the work on the rest.
static void format_files(Invocation *invocation) {
  FmtOptions options = {0};
  if (!read_command_line(invocation, &options)) return;
  Arena *arena = invocation->arena;
  Diagnostics *diagnostics = invocation->diagnostics;
  Strings files = {0};
  EACH(path, invocation->files) {
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
      add_folder(arena, path, &files, diagnostics);
    else
      PUSH(arena, files, path);
  }
  bool all_in_style = true;
  EACH(path, files) {
    Diagnostics found = {.arena = arena};
    all_in_style &= format_file(arena, path, options.only_checks, &found);
    EACH(diagnostic, found.list) adopt_diagnostic(diagnostics, diagnostic);
  }
  if (!all_in_style) invocation->status = EXIT_FAILURE;
}

static const SeqFlag flags[] = {
    OPTION("check", NULL, store_true, FmtOptions, only_checks,
           "change nothing; list the files that would change, and exit 1 if there are any"),
    JSON_OPTION,
    {0},
};

const Subcommand fmt_command = {
    .name = "fmt",
    .summary = "lay out programs in the one style",
    .usage = "[--check] FILE...",
    .about = "Rewrites each file in the one style, with its comments and its meaning as they were. A folder\n"
             "stands for the .seq files under it, and - goes from standard input to standard output.",
    .example = "model.seq",
    .flags = flags,
    .operands = TAKES_FILES,
    .run = format_files,
};
