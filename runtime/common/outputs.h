// What an output may replace, for every command of seqc and of a model: only a file of its own kind.
#pragma once

#include "common/error.h"

#include <limits.h>

// How each source file that seqc writes begins.
#define SEQ_WRITTEN_BY_SEQC "// Made by seqc"

// In the order in which they are tried.
typedef enum {
  SEQ_FILE_CHECKPOINT,
  SEQ_FILE_WEIGHTS,
  SEQ_FILE_COMPILED, // an executable or a library
  SEQ_FILE_SOUND,
  SEQ_FILE_ARRAY,
  SEQ_FILE_LOG,
  SEQ_FILE_REPORT,
  SEQ_FILE_JOURNAL,
  SEQ_FILE_INTERFACE, // a header or an ES module
  SEQ_FILE_STAGE,
  SEQ_FILE_DEPFILE,
  SEQ_FILE_TEXT,
} SeqFileKind;

// Fails if the path holds a file of another kind, as told by how that begins. An empty file, a device and a
// pipe have nothing to lose.
bool seq_check_kind(const char *path, SeqFileKind kind, SeqError *error);

// The same, and fails too if the path is the running program or cannot be written.
bool seq_check_output(const char *path, SeqFileKind kind, SeqError *error);

// In these two, an input may be NULL for none, or `-` for standard input.
bool seq_is_same_file(const char *output, const char *input);
bool seq_check_not_input(const char *path, const char *const *inputs, int count, SeqError *error);

// Whether it is an ordinary file that is not empty.
bool seq_has_content(const char *path);

// Answers look like data, and imported weights like trained ones. So a command stamps what it could make
// again, with an extended attribute that is good until the file changes.
void seq_stamp(const char *path);
// Whether the file has content, and no stamp.
bool seq_may_be_only_copy(const char *path);
// The same two for the weights that a session saves. Those cannot be made again, so their stamp counts only
// for a later save.
void seq_stamp_saved(const char *path);
bool seq_is_other_than_saved(const char *path);

// Such a file is kept as PATH.old, .old2 and so on. Starts as {0}, for none.
typedef struct {
  const char *path;
  char old_name[PATH_MAX + 16];
} SeqKept;

// The first number that is free for all of these paths, of which any may be NULL.
int seq_free_old_number(const char *const *paths, int count);

// Gives the file its old name too, so that the path is never empty before it is replaced. Where files cannot
// have two names, it is renamed. A number of 0 is the first that is free.
bool seq_keep(SeqKept *kept, const char *path, int number, SeqError *error);
// Undoes the keeping if the file was not replaced after all. True if a file stays kept.
bool seq_settle_kept(const SeqKept *kept, bool is_replaced);
// Renames a file that is only to get out of the way.
bool seq_set_aside(SeqKept *kept, const char *path, int number, SeqError *error);

// Tells the user where a file is now, given its `path` and its `old_name`.
#define SEQ_KEPT_FORMAT "Kept the earlier %s as %s"
