// A folder of sounds: an example for each, whose label is the subfolder that it lies under. It is read as a
// table whose cells name those sounds.
#include "formats/format.h"
#include "formats/sound_file.h"

#include <errno.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  char *root;         // ends in a slash
  SeqBytes paths;     // end to end, each with the root and a NUL
  size_t next;        // in `paths`
  int32_t label_port; // or -1 where none is read
  SeqLine place;
  SeqBytes origin;
} Folder;

static void close_folder(void *state) {
  Folder *folder = state;
  free(folder->root);
  seq_bytes_release(&folder->paths);
  seq_bytes_release(&folder->origin);
  free(folder);
}

// NULL past the last.
static const char *path_at(const Folder *folder, size_t offset) {
  return offset < folder->paths.length ? (const char *)folder->paths.data + offset : NULL;
}

// Empty for a sound that lies in the folder itself.
static SeqText label_of(const Folder *folder, const char *path) {
  const char *name = path + strlen(folder->root), *slash = strchr(name, '/');
  return (SeqText){name, slash ? (size_t)(slash - name) : 0};
}

// Ports

// A forecast's output is cut from its input.
static bool reads_sound(const SeqParser *parser, int32_t port) {
  return parser->model->ports[port].kind == SEQ_PORT_SERIES &&
         (port == 0 || (port >= parser->model->input_count && parser->source.cut.horizon));
}

static bool assign_ports(SeqParser *parser, Folder *folder, SeqError *error) {
  const SeqModel *model = parser->model;
  const char *path = parser->source.path;
  folder->label_port = -1;
  for (int32_t port = 0; port < seq_count_wanted(parser); port++) {
    bool is_label = model->ports[port].kind == SEQ_PORT_LABEL && port >= parser->model->input_count &&
                    folder->label_port < 0;
    if (is_label) folder->label_port = port;
    if (is_label || reads_sound(parser, port))
      (void)snprintf(parser->traits.wheres[port].text, sizeof(SeqWhere),
                     is_label ? "its subfolder" : "each sound");
    else if (port < parser->port_count)
      return seq_fail(
          error, SEQ_BAD_DATA,
          "%s is a folder, which gives one `series` input and one `label` output, so it has nothing for "
          "`%s`; list the sounds in a table, with a column for each port",
          path, model->ports[port].name);
  }
  return true;
}

// Listing

// By bytes, so that no locale or file system has a say.
static int compare_names(const FTSENT **a, const FTSENT **b) {
  return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool cannot_read(const char *path, int reason, SeqError *error) {
  return seq_fail(error, SEQ_BAD_FILE, "cannot read %s: %s", path, strerror(reason));
}

// A sound's link that leads nowhere is listed, and fails in its turn.
static bool take_entry(Folder *folder, FTS *walk, FTSENT *entry, SeqError *error) {
  int kind = entry->fts_info;
  if (entry->fts_level > FTS_ROOTLEVEL && *entry->fts_name == '.') {
    (void)fts_set(walk, entry, FTS_SKIP);
    return true;
  }
  if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS)
    return cannot_read(entry->fts_path, entry->fts_errno, error);
  if ((kind != FTS_F && kind != FTS_SLNONE) || !seq_names_sound(seq_text(entry->fts_name))) return true;
  return seq_bytes_append(&folder->paths, entry->fts_path, strlen(entry->fts_path) + 1) ||
         seq_out_of_memory(error);
}

static bool list_sounds(Folder *folder, const char *path, SeqError *error) {
  FTS *walk = fts_open((char *[]){folder->root, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_names);
  if (!walk) return cannot_read(path, errno, error);
  bool ok = true;
  for (FTSENT *entry = NULL; ok;) {
    errno = 0;
    if (!(entry = fts_read(walk))) break;
    ok = take_entry(folder, walk, entry, error);
  }
  ok = ok && (errno == 0 || cannot_read(path, errno, error));
  (void)fts_close(walk);
  return ok && (folder->paths.length > 0 ||
                seq_fail(error, SEQ_BAD_DATA,
                         "%s is a folder with no sounds in it, such as .wav, .flac or .ogg files", path));
}

// Labels

static bool is_held_out_name(SeqText name) {
  static const char *const names[] = {"test", "valid", "validation", "val", "dev"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    if (seq_text_is_name(name, names[i])) return true;
  return false;
}

static bool check_labels(const SeqParser *parser, const Folder *folder, SeqError *error) {
  const char *port = parser->model->ports[folder->label_port].name, *root = parser->source.path;
  SeqText last = seq_text(""), training = last, held_out = last;
  int64_t count = 0;
  const char *path = NULL;
  for (size_t at = 0; (path = path_at(folder, at)); at += strlen(path) + 1) {
    SeqText label = label_of(folder, path);
    if (label.length == 0 && folder->label_port < parser->port_count)
      return seq_fail(
          error, SEQ_BAD_DATA,
          "%s lies in no subfolder of %s, so it has no label for `%s`; put each sound in a subfolder that "
          "is named for its label, or list the sounds and their labels in a table",
          path, root, port);
    if (label.length == 0 || seq_text_equal(label, last)) continue;
    if (seq_text_find_flaw(label))
      return seq_fail(error, SEQ_BAD_DATA, "the subfolder of %s gives its label, so its name must be UTF-8",
                      path);
    if (seq_text_is_name(label, "train")) training = label;
    if (is_held_out_name(label)) held_out = label;
    last = label;
    count++;
  }
  if (!parser->is_training || parser->source.as_read) return true;
  if (training.length > 0 && held_out.length > 0)
    return seq_fail(
        error, SEQ_DOUBTFUL_DATA,
        "`%.*s` and `%.*s` in %s would be labels, but look like parts of a data set; pass --data %s%.*s, or "
        "--as-read if they are labels",
        SEQ_EXCERPT(training), SEQ_EXCERPT(held_out), root, folder->root, SEQ_EXCERPT(training));
  return count > 1 ||
         seq_fail(error, SEQ_DOUBTFUL_DATA,
                  "all the sounds of %s lie under `%.*s`, so `%s` would have one label; name the folder "
                  "that has a subfolder for each. If it is meant, pass --as-read",
                  root, SEQ_EXCERPT(last), port);
}

// Examples

static bool open_folder(SeqParser *parser, SeqError *error) {
  const char *path = parser->source.path;
  Folder *folder = parser->state = calloc(1, sizeof *folder);
  if (!folder) return seq_out_of_memory(error);
  size_t length = strlen(path);
  while (length > 0 && path[length - 1] == '/') length--;
  if (asprintf(&folder->root, "%.*s/", (int)length, path) < 0) folder->root = NULL;
  // Answers are set beside their files as they are beside a table's groups. Weights are not to remember that.
  parser->traits.names_files = parser->is_live;
  if (!folder->root || (parser->is_live && !(parser->traits.facts.group = strdup("file"))))
    return seq_out_of_memory(error);
  return assign_ports(parser, folder, error) && list_sounds(folder, path, error) &&
         (folder->label_port < 0 || check_labels(parser, folder, error));
}

// A file's name may be any bytes, and an answer is a line of text.
static bool spell_origin(SeqBytes *origin, const char *path) {
  origin->length = 0;
  if (!seq_bytes_append(origin, path, strlen(path))) return false;
  char *text = origin->data;
  for (size_t i = 0; i < origin->length; i++)
    if ((unsigned char)text[i] < ' ') text[i] = '?';
  for (const char *flaw = NULL; (flaw = seq_text_find_flaw(seq_bytes_text(origin)));) text[flaw - text] = '?';
  return true;
}

static SeqRead next_example(SeqParser *parser, bool wait, SeqCell *cells, SeqError *error) {
  (void)wait;
  if (!parser->state && !open_folder(parser, error)) return SEQ_READ_FAILED;
  Folder *folder = parser->state;
  const char *path = folder->place.file = path_at(folder, folder->next);
  if (!path) return SEQ_READ_END;
  folder->next += strlen(path) + 1;
  if (!spell_origin(&folder->origin, path)) {
    seq_out_of_memory(error);
    return SEQ_READ_FAILED;
  }
  parser->origin = seq_bytes_text(&folder->origin);
  for (int32_t port = 0; port < parser->port_count; port++)
    if (reads_sound(parser, port)) cells[port] = (SeqCell){.line = &folder->place, .sound_path = path};
  SeqText label = label_of(folder, path);
  if (folder->label_port >= 0 && label.length > 0)
    cells[folder->label_port] = (SeqCell){.line = &folder->place, .text = label};
  return SEQ_READ_ONE;
}

const SeqFormat seq_folder_format = {{NULL}, next_example, close_folder, NULL};
