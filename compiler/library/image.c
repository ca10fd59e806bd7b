// The image is all of a library's constant data, as one run of bytes: no number in it needs relocating, and
// no token passes through C source.
#include "base/arena.h"
#include "common/text.h"
#include "library/interface.h"
#include "library/library.h"
#include "library/normalising.h"
#include "weights/metadata.h"

#include <resolv.h>
#include <stdlib.h>
#include <utf8proc.h>

// Unicode's rules
//
// The table with which a library normalises text.

typedef LIST(SeqUnicodeRule) Rules;

// What the characters compose, or 0 if that is more than one.
static int32_t compose(const int32_t *parts, int count) {
  utf8proc_int32_t codes[SEQ_MOST_PARTS];
  memcpy(codes, parts, (size_t)count * sizeof *codes);
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the enum is a set of flags
  return utf8proc_normalize_utf32(codes, count, UTF8PROC_STABLE | UTF8PROC_COMPOSE) == 1 ? codes[0] : 0;
}

static void add_decomposition(Arena *arena, Rules *rules, int32_t code) {
  enum { FIRST_SYLLABLE = 0xAC00, LAST_SYLLABLE = 0xD7A3 };
  utf8proc_int32_t parts[SEQ_MOST_PARTS];
  int count = (int)utf8proc_decompose_char(code, parts, SEQ_MOST_PARTS, UTF8PROC_DECOMPOSE, NULL);
  if (parts[0] == code || (code >= FIRST_SYLLABLE && code <= LAST_SYLLABLE)) return;
  for (int i = 0; i < count; i++) PUSH(arena, *rules, seq_unicode_rule(SEQ_TOPIC_PART + i, code, parts[i]));
  if (count > 1 && compose(parts, count) == code)
    PUSH(arena, *rules, seq_unicode_rule(parts[count - 1], compose(parts, count - 1), code));
}

static int compare_rules(const void *left, const void *right) {
  SeqUnicodeRule a = *(const SeqUnicodeRule *)left, b = *(const SeqUnicodeRule *)right;
  return (a > b) - (a < b);
}

// Without `lowers`, it serves only SEQ_KEEP_CASE.
static SeqUnicodeTable make_unicode_table(Arena *arena, bool lowers) {
  enum { LAST_CODE = 0x10FFFF };
  Rules rules = {0};
  for (int32_t code = 0, last_class = -1, last_role = -1; code <= LAST_CODE; code++) {
    const utf8proc_property_t *about = utf8proc_get_property(code);
    int32_t class = about->combining_class, role = lowers ? (int32_t)seq_case_role(code) : SEQ_UNCASED;
    if (class != last_class) PUSH(arena, rules, seq_unicode_rule(SEQ_TOPIC_CLASS, code, class));
    if (role != last_role) PUSH(arena, rules, seq_unicode_rule(SEQ_TOPIC_CASE_ROLE, code, role));
    last_class = class;
    last_role = role;
    if (about->category == UTF8PROC_CATEGORY_CN) continue;
    if (lowers && utf8proc_tolower(code) != code)
      PUSH(arena, rules, seq_unicode_rule(SEQ_TOPIC_LOWER, code, utf8proc_tolower(code)));
    add_decomposition(arena, &rules, code);
  }
  if (rules.items) qsort(rules.items, (size_t)rules.count, sizeof *rules.items, compare_rules);
  return (SeqUnicodeTable){rules.items, rules.count};
}

// The image

// Returns where they lie, which is on a cache line and never at 0.
static size_t append(FILE *image, const void *bytes, size_t length) {
  do fputc(0, image);
  while (ftell(image) % 64);
  size_t offset = (size_t)ftell(image);
  if (length) fwrite(bytes, 1, length, image);
  return offset;
}

static bool load_weights(Library *library) {
  Stored *stored = &library->stored;
  if (!stored_open(stored, library->arena, library->signature, library->diagnostics)) return false;
  SeqError error = {0};
  const char *path = library->options->weights;
  if (!path)
    return (stored->weights = seq_weights_new(&stored->model, stored->vocabularies->sizes)) ||
           report_no_memory(library->diagnostics);
  stored->weights = seq_weights_load(path, stored->vocabularies, &error);
  return stored->weights || report_failure(&error, library->diagnostics);
}

static int compare_spellings(const void *left, const void *right, void *vocabulary) {
  return seq_text_compare(seq_vocabulary_spelling(vocabulary, *(const int32_t *)left),
                          seq_vocabulary_spelling(vocabulary, *(const int32_t *)right));
}

static void add_vocabulary(Arena *arena, SeqVocabulary *vocabulary, FILE *image, PortImage *port) {
  size_t size = (size_t)vocabulary->size;
  uint32_t *starts = NEW_ARRAY(arena, uint32_t, size + 1);
  int32_t *order = NEW_ARRAY(arena, int32_t, size);
  port->spellings = append(image, NULL, 0);
  for (int32_t token = 0; token < vocabulary->size; token++) {
    SeqText spelling = seq_vocabulary_spelling(vocabulary, token);
    fprintf(image, "%.*s%c", (int)spelling.length, spelling.start, '\0');
    starts[token + 1] = starts[token] + (uint32_t)spelling.length + 1;
    order[token] = token;
  }
  qsort_r(order, size, sizeof *order, compare_spellings, vocabulary);
  port->starts = append(image, starts, (size + 1) * sizeof *starts);
  port->order = append(image, order, size * sizeof *order);
}

static bool add_pieces(const Library *library, const SeqPort *about, FILE *image, PortImage *port) {
  SeqTensorFile file;
  SeqError error = {0};
  const char *text = NULL;
  bool ok = seq_tensor_file_open(&file, library->options->weights, &error) &&
            (seq_find_fact(&file, "pieces", about, &text) || seq_out_of_memory(&error));
  size_t room = text ? strlen(text) : 0;
  unsigned char *model = NEW_ARRAY(library->arena, unsigned char, room);
  int length = text ? b64_pton(text, model, room) : -1;
  ok = ok && (length > 0 || seq_fail(&error, SEQ_BAD_WEIGHTS,
                                     "the subword model of `%s` in %s is damaged: it is not base64",
                                     about->name, file.path));
  seq_tensor_file_close(&file);
  if (ok) port->pieces = append(image, model, port->pieces_length = (size_t)length);
  return ok || report_failure(&error, library->diagnostics);
}

static bool add_ports(Library *library, FILE *image) {
  const SeqVocabularies *vocabularies = library->stored.vocabularies;
  PortImage *ports = library->image.ports =
      NEW_ARRAY(library->arena, PortImage, library->signature->ports.count);
  EACH(about, library->signature->ports) {
    PortImage *port = &ports[about_index];
    if (about.vocabulary == about_index) {
      add_vocabulary(library->arena, seq_vocabulary_of(vocabularies, about_index), image, port);
      if (about.kind == SEQ_PORT_PIECES && !add_pieces(library, &about, image, port)) return false;
    } else if (about.vocabulary >= 0) {
      *port = ports[about.vocabulary];
    }
  }
  return true;
}

static void add_unicode_rules(Library *library, FILE *image) {
  bool lowers = false;
  EACH(port, library->signature->ports) lowers |= port.lowercase && is_given_as_text(&port);
  SeqUnicodeTable table = make_unicode_table(library->arena, lowers);
  library->image.unicode_rules = append(image, table.rules, (size_t)table.count * sizeof *table.rules);
  library->image.unicode_rule_count = table.count;
}

// An output is read too, as a prefix.
bool reads_text(const Library *library) {
  EACH(port, library->signature->ports)
    if (is_given_as_text(&port)) return library->predicts;
  return false;
}

static bool check_size(const Library *library) {
  size_t bytes = library->weights.floats * sizeof(float);
  if (bytes <= MOST_IMAGE_BYTES) return true;
  add_help(error_at(library->diagnostics, NOWHERE,
                    "the library would hold %zu MiB of weights, and the limit is %d", bytes >> 20,
                    MOST_IMAGE_BYTES >> 20),
           "--precision int8 takes a quarter as much for products");
  return false;
}

// Weights that are built in follow the rest.
static bool add_weights(Library *library, Code rest) {
  bool is_loadable = library->options->is_loadable;
  lay_out_weights(library, is_loadable ? 0 : rest.length / sizeof(float));
  if (!check_size(library)) return false;
  size_t floats = is_loadable ? rest.length / sizeof(float) : library->weights.floats;
  float *image = NEW_ARRAY(library->arena, float, floats);
  memcpy(image, rest.bytes, rest.length);
  library->image.bytes = (Code){(char *)image, floats * sizeof(float)};
  return is_loadable || fill_weights(library, image);
}

bool make_image(Library *library) {
  if (!load_weights(library)) return false;
  char *bytes = NULL;
  size_t length = 0;
  FILE *image = open_memstream(&bytes, &length);
  bool ok = add_ports(library, image);
  if (reads_text(library)) add_unicode_rules(library, image);
  append(image, NULL, 0);
  bool is_whole = !ferror(image);
  ok = (fclose(image) == 0 && is_whole) ? ok : report_no_memory(library->diagnostics);
  ok = ok && add_weights(library, (Code){bytes, length});
  free(bytes);
  return ok;
}
