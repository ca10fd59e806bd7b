// Makes each of the model's vocabularies from a list of PyTorch's tokens.
#include "import/importer.h"
#include "import/token_list.h"

// The vocabulary that PORT=FILE is for, or -1.
static int find_owner(const Importer *importer, const char *given) {
  EACH(port, importer->signature->ports)
    if (!strncmp(given, port.name, strlen(port.name)) && given[strlen(port.name)] == '=')
      return port.vocabulary;
  return -1;
}

// NULL if it has none.
static const char *find_file(const Importer *importer, int owner) {
  EACH(given, importer->options->vocabularies)
    if (find_owner(importer, given) == owner) return strchr(given, '=') + 1;
  return NULL;
}

static bool decodes_text(const Importer *importer) {
  const SeqModel *model = &importer->stored.model;
  return seq_port_has_end(model, model->lead);
}

// As `--unknown ''`.
static bool is_denied(const char *chosen) { return chosen && !*chosen; }

// For a list without the usual spellings. A bare `unk` may be a word like any other, so that is not guessed.
static bool check_no_unknown(const Importer *importer, Strings tokens, const char *path) {
  const char *chosen = importer->options->unknown_token;
  if (is_denied(chosen)) return true;
  EACH(token, tokens) {
    const char *letters = token + strspn(token, "<[_");
    if ((strncasecmp(letters, "unk", 3) != 0 && strncasecmp(letters, "oov", 3) != 0) ||
        (letters == token && letters[3]))
      continue;
    Diagnostic *error = error_at(importer->diagnostics, NOWHERE,
                                 "%s has `%s`, which may or may not stand for unknown tokens", path, token);
    if (chosen)
      add_help(error, "--unknown names one spelling, so write <unk> in the files in place of each that does, "
                      "and add --unknown ''");
    else
      add_help(error, "if it does, add --unknown '%s'; if none does, add --unknown ''", token);
    return false;
  }
  return true;
}

// The place of the `chosen` spelling, or else of the first of the usual ones in any case. -1 if there is
// none.
static int find_special(Strings tokens, const char *chosen, const char *const usual[3]) {
  EACH(token, tokens)
    if (chosen && !strcmp(token, chosen)) return token_index;
  for (int i = 0; i < 3; i++)
    EACH(token, tokens)
      if (!strcasecmp(token, usual[i])) return token_index;
  return -1;
}

static bool holds(Strings tokens, const char *spelling) {
  EACH(token, tokens)
    if (!strcmp(token, spelling)) return true;
  return false;
}

// Seq feeds a decoder `</s>` first. A vocabulary may list a start token that was never used, so that is not
// guessed.
static bool find_start(const Importer *importer, Strings tokens, const char *path, TokenOrder *order) {
  const char *chosen = importer->options->start_token;
  int start = find_special(tokens, chosen, (const char *[]){"<s>", "<sos>", "<bos>"});
  if (chosen && start != order->places.items[SEQ_END_TOKEN]) order->start = start;
  if (order->places.items[SEQ_END_TOKEN] < 0 && !is_denied(importer->options->end_token)) {
    add_help(error_at(importer->diagnostics, NOWHERE,
                      "%s has no end token of a usual spelling, so no output would end", path),
             "name it with --end TOKEN; if the model has none, add --end ''");
    return false;
  }
  if (chosen || start < 0) return true;
  add_help(error_at(importer->diagnostics, NOWHERE,
                    "%s has `%s`, which may or may not be what the decoder is fed first", path,
                    tokens.items[start]),
           "say which token is, as in --start '%s'", tokens.items[start]);
  return false;
}

static bool add_tokens(const Importer *importer, int owner, Strings tokens, const char *path) {
  SeqVocabulary *vocabulary = seq_vocabulary_of(importer->stored.vocabularies, owner);
  TokenOrder *order = &importer->orders[owner];
  int reserved = order->places.count;
  SeqBytes scratch = {0};
  bool ok = true;
  for (int place = 0; ok && place < tokens.count; place++) {
    if (reserved &&
        (place == order->places.items[SEQ_UNKNOWN_TOKEN] || place == order->places.items[SEQ_END_TOKEN]))
      continue;
    SeqText spelling = seq_text(tokens.items[place]);
    int32_t token = seq_text_normalise(&spelling, SEQ_KEEP_CASE, &scratch)
                        ? seq_vocabulary_count(vocabulary, spelling)
                        : -1;
    ok = token == order->places.count;
    if (token < 0) report_no_memory(importer->diagnostics);
    if (token >= 0 && !ok)
      error_at(importer->diagnostics, NOWHERE, "%s has `%s` twice", path, tokens.items[place]);
    PUSH(importer->arena, order->places, place);
  }
  seq_bytes_release(&scratch);
  return ok;
}

// For a vocabulary that --from has settled, whose tokens are looked for among PyTorch's.
static bool match_tokens(const Importer *importer, int owner, Strings tokens, const char *path) {
  const SeqVocabulary *vocabulary = seq_vocabulary_of(importer->stored.vocabularies, owner);
  Ints *places = &importer->orders[owner].places;
  int reserved = places->count, found = 0;
  int *all = NEW_ARRAY(importer->arena, int, vocabulary->size);
  for (int token = 0; token < vocabulary->size; token++)
    all[token] = token < reserved ? places->items[token] : -1;
  *places = (Ints){all, vocabulary->size, vocabulary->size};
  SeqBytes scratch = {0};
  bool ok = true;
  for (int place = 0; ok && place < tokens.count; place++) {
    SeqText spelling = seq_text(tokens.items[place]);
    ok = seq_text_normalise(&spelling, SEQ_KEEP_CASE, &scratch) || report_no_memory(importer->diagnostics);
    int32_t token = ok ? seq_vocabulary_find(vocabulary, spelling) : -1;
    if (token < reserved) continue;
    ok = places->items[token] < 0;
    if (!ok) error_at(importer->diagnostics, NOWHERE, "%s has `%s` twice", path, tokens.items[place]);
    places->items[token] = place;
    found++;
  }
  seq_bytes_release(&scratch);
  if (ok && !found)
    error_at(importer->diagnostics, NOWHERE, "%s has none of the tokens that `%s` has in %s", path,
             importer->signature->ports.items[owner].name, importer->options->from);
  return ok && found;
}

static bool read_vocabulary(Importer *importer, int owner, Strings *tokens) {
  const SeqModel *model = &importer->stored.model;
  const SeqPort *port = &model->ports[owner];
  const ImportOptions *options = importer->options;
  const char *path = find_file(importer, owner);
  if (!path && options->from) return true;
  if (!path) {
    add_help(error_at(importer->diagnostics, NOWHERE, "`%s` needs a vocabulary", port->name),
             "add --vocabulary %s=FILE, with PyTorch's tokens in their order, a line each or as JSON%s",
             port->name, options->is_partial ? "; or take the vocabularies from weights, with --from" : "");
    return false;
  }
  if (!read_token_list(importer->arena, path, port->kind, tokens, importer->diagnostics)) return false;
  TokenOrder *order = &importer->orders[owner];
  *order = (TokenOrder){.count = tokens->count, .start = -1};
  bool (*place_tokens)(const Importer *, int, Strings, const char *) =
      options->from ? match_tokens : add_tokens;
  if (!seq_port_is_text(port)) return place_tokens(importer, owner, *tokens, path);
  PUSH(importer->arena, order->places,
       find_special(*tokens, options->unknown_token, (const char *[]){"<unk>", "[unk]", "<oov>"}));
  PUSH(importer->arena, order->places,
       find_special(*tokens, options->end_token, (const char *[]){"</s>", "<eos>", "[eos]"}));
  if (order->places.items[SEQ_UNKNOWN_TOKEN] < 0 && !check_no_unknown(importer, *tokens, path)) return false;
  bool is_decoded = model->ports[model->lead].vocabulary == owner && decodes_text(importer);
  return (!is_decoded || find_start(importer, *tokens, path, order)) &&
         place_tokens(importer, owner, *tokens, path);
}

static bool check_ports(const Importer *importer) {
  EACH(given, importer->options->vocabularies) {
    int owner = find_owner(importer, given);
    if (owner < 0)
      error_at(importer->diagnostics, NOWHERE,
               "--vocabulary takes PORT=FILE, for a port of %s that has tokens, found `%s`",
               importer->signature->name, given);
    else if (strcmp(find_file(importer, owner), strchr(given, '=') + 1) != 0)
      error_at(importer->diagnostics, NOWHERE, "the vocabulary of `%s` is given twice, as %s and as %s",
               importer->signature->ports.items[owner].name, find_file(importer, owner),
               strchr(given, '=') + 1);
  }
  if (importer->options->start_token && !decodes_text(importer))
    error_at(importer->diagnostics, NOWHERE,
             "--start is for an output of text that the model ends, which `%s` is not",
             lead_port(importer->signature)->name);
  EACH(port, importer->signature->ports) {
    if (importer->options->from) break;
    if (port.kind == SEQ_PORT_PIECES)
      add_help(error_at(importer->diagnostics, NOWHERE, "`%s` is `pieces`, whose model only `train` can make",
                        port.name),
               "declare it as `words`, and give it text that is cut already; or take the pieces from "
               "weights, with --from");
    if (port.standardize)
      add_help(error_at(importer->diagnostics, NOWHERE,
                        "`%s` has `standardize: true`, but a state_dict has no mean or deviation", port.name),
               "leave that out, and write PyTorch's scaling into the program; or take the units from "
               "weights, with --from");
  }
  return !importer->diagnostics->error_count;
}

bool read_vocabularies(Importer *importer) {
  const ImportOptions *options = importer->options;
  const char *chosen[] = {options->unknown_token, options->end_token, options->start_token};
  bool is_found[COUNT_OF(chosen)] = {is_denied(chosen[0]), is_denied(chosen[1]), false};
  importer->orders = NEW_ARRAY(importer->arena, TokenOrder, importer->signature->ports.count);
  if (!check_ports(importer)) return false;
  EACH(port, importer->signature->ports) {
    Strings tokens = {0};
    if (port.vocabulary == port_index && !read_vocabulary(importer, port_index, &tokens)) return false;
    for (int i = 0; i < COUNT_OF(chosen); i++) is_found[i] |= !chosen[i] || holds(tokens, chosen[i]);
  }
  for (int i = 0; i < COUNT_OF(chosen); i++)
    if (!is_found[i]) error_at(importer->diagnostics, NOWHERE, "no vocabulary has the token `%s`", chosen[i]);
  SeqError error = {0};
  return !importer->diagnostics->error_count &&
         (options->from || seq_vocabularies_settle(importer->stored.vocabularies, "--vocabulary", &error) ||
          report_failure(&error, importer->diagnostics));
}
