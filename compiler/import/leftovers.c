// The tensors that no --map has used and the weights that none has filled: an error, or else a report.
#include "base/report.h"
#include "import/importer.h"

typedef struct {
  Strings done, left;
} Tally;

static Tally tally_tensors(const Importer *importer) {
  Tally tally = {0};
  EACH(name, importer->tensor_names) {
    const char *dot = strrchr(name, '.');
    if (is_taken(importer, name))
      PUSH(importer->arena, tally.done, name);
    else if (strcmp(dot ? dot + 1 : name, "num_batches_tracked") != 0) // of no use in inference
      PUSH(importer->arena, tally.left, name);
  }
  return tally;
}

static Tally tally_weights(const Importer *importer) {
  Tally tally = {0};
  EACH(weight, importer->signature->weights) {
    Strings *list = importer->sources[weight_index] ? &tally.done : &tally.left;
    PUSH(importer->arena, *list, weight.path);
  }
  return tally;
}

// Errors

static const char *list_some(Arena *arena, Strings names) {
  enum { MOST_LISTED = 8 };
  int rest = names.count - MOST_LISTED;
  if (rest > 0) names.count = MOST_LISTED;
  return arena_format(arena, "`%s`%s", arena_join(arena, names, "`, `"),
                      rest > 0 ? arena_format(arena, " and %d more", rest) : "");
}

static bool is_of_mapped_module(const Importer *importer, const char *name) {
  EACH(module, importer->mapped)
    if (name_within(name, module)) return true;
  return false;
}

// A module that has lost a part computes something else, so --partial does not allow that.
bool check_leftovers(const Importer *importer) {
  Arena *arena = importer->arena;
  const ImportOptions *options = importer->options;
  Strings unused = tally_tensors(importer).left, unfilled = tally_weights(importer).left, parts = {0},
          others = {0};
  EACH(name, unused) {
    Strings *list = is_of_mapped_module(importer, name) ? &parts : &others;
    PUSH(arena, *list, name);
  }
  if (parts.count)
    add_help(
        error_at(importer->diagnostics, NOWHERE, "left over in %s: %s", options->torch,
                 list_some(arena, parts)),
        "a module that is mapped is used whole: give the program the layers, directions or biases that it "
        "lacks, or add a --map, as in PATH=%s",
        parts.items[0]);
  if (others.count && !options->is_partial)
    add_help(error_at(importer->diagnostics, NOWHERE, "left over in %s: %s", options->torch,
                      list_some(arena, others)),
             "add a --map PATH=MODULE, or --partial to leave them unused");
  if (unfilled.count && !options->is_partial && !options->from)
    add_help(
        error_at(importer->diagnostics, NOWHERE, "left over in %s: %s", importer->signature->name,
                 list_some(arena, unfilled)),
        "add a --map PATH=MODULE; --partial starts them as `train` would, and --from takes them from other "
        "weights. For a Linear without a bias, write `dense[N](x, bias: none)`");
  return !importer->diagnostics->error_count;
}

// The report

// The shortest names that own all of `names` and none of `others`.
static Strings find_owners(Arena *arena, Strings names, Strings others) {
  Map mixed = {0}, seen = {0};
  EACH(other, others)
    for (const char *dot = other; (dot = strchr(dot, '.')); dot++)
      map_put_name(arena, &mixed, arena_format(arena, "%.*s", (int)(dot - other), other), other);
  Strings owners = {0};
  EACH(name, names) {
    const char *owner = name;
    for (const char *dot = name; owner == name && (dot = strchr(dot, '.')); dot++) {
      const char *start = arena_format(arena, "%.*s", (int)(dot - name), name);
      if (!map_find_name(&mixed, start)) owner = start;
    }
    if (!map_find_name(&seen, owner)) PUSH(arena, owners, owner);
    map_put_name(arena, &seen, owner, owner);
  }
  return owners;
}

static void print_line(const char *text) {
  print_harmless(stderr, text);
  fputc('\n', stderr);
}

static void print_names(Arena *arena, const char *label, Strings names) {
  if (names.count) print_line(arena_format(arena, "  %s: %s", label, arena_join(arena, names, ", ")));
}

static void print_tokens_found(const Importer *importer, int port) {
  Ints places = importer->orders[port].places;
  int found = 0;
  EACH(place, places) found += place >= 0;
  if (places.count)
    print_line(arena_format(importer->arena, "  found %d of the %d tokens of `%s`", found, places.count,
                            importer->signature->ports.items[port].name));
}

void report_leftovers(const Importer *importer) {
  Arena *arena = importer->arena;
  const ImportOptions *options = importer->options;
  Tally weights = tally_weights(importer), tensors = tally_tensors(importer);
  Strings filled = find_owners(arena, weights.done, weights.left);
  print_line(arena_format(arena, "Filled %d of the %d weights of %s", weights.done.count,
                          importer->signature->weights.count, importer->signature->name));
  print_names(arena, arena_format(arena, "from %s", options->torch), filled);
  print_names(arena, options->from ? arena_format(arena, "from %s", options->from) : "new, and so untrained",
              find_owners(arena, weights.left, weights.done));
  print_names(arena, arena_format(arena, "unused in %s", options->torch),
              find_owners(arena, tensors.left, tensors.done));
  for (int port = 0; options->from && port < importer->signature->ports.count; port++)
    print_tokens_found(importer, port);
  if (weights.left.count && filled.count)
    print_line(arena_format(arena, "Go on with `train --from %s`, where `--freeze %s` keeps what was filled",
                            options->output, arena_join(arena, filled, ",")));
}
