#include "common/outputs.h"

#include "common/replacement.h"

#include <errno.h>
#include <fcntl.h>
#include <regex.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

// Kinds

// A regular expression cannot match a NUL, so the file's are read as this.
#define NUL "\1"
#define SAFETENSORS "^...." NUL NUL NUL NUL "\\{"

static const struct {
  const char *name, *start;
} kinds[] = {
    [SEQ_FILE_CHECKPOINT] = {"a checkpoint", SAFETENSORS ".*\"format\":\"seq-checkpoint/"},
    [SEQ_FILE_WEIGHTS] = {"weights", SAFETENSORS},
    [SEQ_FILE_COMPILED] = {"compiled code", "^(\177ELF|!<arch>\n|" NUL "asm)"},
    [SEQ_FILE_SOUND] = {"a sound", "^RIFF....WAVE"},
    [SEQ_FILE_ARRAY] = {"an array", "^\223NUMPY"},
    [SEQ_FILE_LOG] = {"a training log", "^\\{\"update\": [0-9]+, \"epoch\""},
    [SEQ_FILE_REPORT] = {"a report",
                         "^(<!doctype html>.*<title>Seq report<|\\{\"model\":\"[^\"]*\",\"parameters\":)"},
    [SEQ_FILE_JOURNAL] = {"a search's journal", "^\\{\"format\": \"seq-search/"},
    [SEQ_FILE_INTERFACE] = {"source that seqc wrote", "^(" SEQ_WRITTEN_BY_SEQC "|// Written by seqc)"},
    [SEQ_FILE_STAGE] =
        {"what --emit writes",
         "^(\\((import|const|train|fn|layer|cell|scorer|attention|encoder|decoder|model) "
         "|model [^ \n]+\n  %|loops of [^ \n]+\n\nplan |; ModuleID = |\t\\.text\n\t\\.file\t)"},
    [SEQ_FILE_DEPFILE] = {"a rule for make", "^([^\t\n \"]|\\\\ )+:( [^\t\n]+)?\n?$"},
    [SEQ_FILE_TEXT] = {"text", "^[^" NUL "]*$"},
};

enum { KIND_COUNT = sizeof kinds / sizeof *kinds, START_BYTES = 1024 };

static bool matches(const char *text, const char *pattern) {
  regex_t compiled;
  if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0) return false;
  bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
  regfree(&compiled);
  return found;
}

// KIND_COUNT for none of them, and -1 if it cannot be read.
static int find_kind(const char *path) {
  FILE *file = fopen(path, "rbe");
  if (!file) return -1;
  char start[START_BYTES + 1] = "";
  size_t length = fread(start, 1, START_BYTES, file);
  (void)fclose(file);
  if (length == 0) return -1;
  for (size_t i = 0; i < length; i++)
    if (!start[i]) start[i] = *NUL;
  int kind = 0;
  while (kind < KIND_COUNT && !matches(start, kinds[kind].start)) kind++;
  return kind;
}

bool seq_has_content(const char *path) {
  struct stat file;
  return stat(path, &file) == 0 && S_ISREG(file.st_mode) && file.st_size > 0;
}

bool seq_check_kind(const char *path, SeqFileKind kind, SeqError *error) {
  if (!seq_has_content(path)) return true;
  const char *suffix = strrchr(path, '.');
  if (suffix && strcmp(suffix, ".seq") == 0)
    return seq_fail(error, SEQ_BAD_FILE, "will not write %s: it is a Seq program", path);
  int found = find_kind(path);
  if (found < 0) return seq_fail(error, SEQ_BAD_FILE, "cannot write %s: %s", path, strerror(errno));
  // An answer may be any text, even one that begins like a file of another kind.
  bool is_answers = kind == SEQ_FILE_TEXT && found > SEQ_FILE_ARRAY && !seq_may_be_only_copy(path);
  return found == (int)kind || is_answers ||
         seq_fail(error, SEQ_BAD_FILE,
                  "will not write %s: it holds %s, not %s; name another file, or delete that one", path,
                  found < KIND_COUNT ? kinds[found].name : "something else", kinds[kind].name);
}

// Inputs

bool seq_is_same_file(const char *output, const char *input) {
  struct stat file, other;
  return input && stat(output, &file) == 0 &&
         (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &other) : stat(input, &other)) == 0 &&
         other.st_dev == file.st_dev && other.st_ino == file.st_ino;
}

bool seq_check_not_input(const char *path, const char *const *inputs, int count, SeqError *error) {
  struct stat file;
  if (stat(path, &file) != 0 || !S_ISREG(file.st_mode)) return true;
  for (int i = 0; i < count; i++)
    if (seq_is_same_file(path, inputs[i]))
      return seq_fail(error, SEQ_BAD_FILE, "will not write %s: it is also an input", path);
  return true;
}

bool seq_check_output(const char *path, SeqFileKind kind, SeqError *error) {
  if (seq_is_same_file(path, "/proc/self/exe"))
    return seq_fail(error, SEQ_BAD_FILE, "will not write %s: it is this program", path);
  return seq_check_kind(path, kind, error) && seq_replacement_try(path, 1, error);
}

// Stamps

#define STAMP_ATTRIBUTE "user.seq.written"

typedef struct {
  char text[64];
} Stamp;

static Stamp stamp_of(const char *path) {
  Stamp stamp = {""};
  struct stat file;
  if (stat(path, &file) == 0)
    (void)snprintf(stamp.text, sizeof stamp.text, "%jd %jd.%09ld", (intmax_t)file.st_size,
                   (intmax_t)file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
  return stamp;
}

// On a file system without attributes nothing is stamped, so everything is kept.
void seq_stamp(const char *path) {
  Stamp stamp = stamp_of(path);
  (void)setxattr(path, STAMP_ATTRIBUTE, stamp.text, strlen(stamp.text), 0);
}

bool seq_may_be_only_copy(const char *path) {
  Stamp found = {""};
  return seq_has_content(path) && (getxattr(path, STAMP_ATTRIBUTE, found.text, sizeof found.text - 1) <= 0 ||
                                   strcmp(found.text, stamp_of(path).text) != 0);
}

// Keeping

// It is the file behind a symbolic link that gets replaced.
static const char *follow_link(const char *path, char target[PATH_MAX]) {
  struct stat file;
  return lstat(path, &file) == 0 && S_ISLNK(file.st_mode) && realpath(path, target) ? target : path;
}

static SeqKept kept_as(const char *path, int number) {
  char target[PATH_MAX];
  SeqKept kept = {.path = path};
  (void)snprintf(kept.old_name, sizeof kept.old_name, "%s.old%.0d", follow_link(path, target),
                 number > 1 ? number : 0);
  return kept;
}

static bool is_free(const char *const *paths, int count, int number) {
  struct stat file;
  for (int i = 0; i < count; i++)
    if (paths[i] && lstat(kept_as(paths[i], number).old_name, &file) == 0) return false;
  return true;
}

int seq_free_old_number(const char *const *paths, int count) {
  int number = 1;
  while (!is_free(paths, count, number)) number++;
  return number;
}

static bool keep(SeqKept *kept, const char *path, int number, bool links, SeqError *error) {
  char target[PATH_MAX];
  const char *file = follow_link(path, target);
  if (!number || !is_free(&path, 1, number)) number = seq_free_old_number(&path, 1);
  SeqKept planned = kept_as(path, number);
  if (!(links && link(file, planned.old_name) == 0) && rename(file, planned.old_name) != 0)
    return seq_fail(error, SEQ_BAD_FILE, "cannot keep %s as %s: %s", path, planned.old_name, strerror(errno));
  *kept = planned;
  return true;
}

bool seq_keep(SeqKept *kept, const char *path, int number, SeqError *error) {
  return keep(kept, path, number, true, error);
}

bool seq_settle_kept(const SeqKept *kept, bool is_replaced) {
  if (!kept->path) return false;
  if (is_replaced) return true;
  if (access(kept->path, F_OK) == 0)
    unlink(kept->old_name);
  else
    (void)rename(kept->old_name, kept->path);
  return false;
}

bool seq_set_aside(SeqKept *kept, const char *path, int number, SeqError *error) {
  return keep(kept, path, number, false, error);
}
