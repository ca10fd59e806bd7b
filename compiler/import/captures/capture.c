// Has a capture read, compiles the program that it gives, and writes that with its weights.
#include "import/captures/capture.h"

#include "base/report.h"
#include "common/outputs.h"
#include "common/replacement.h"
#include "elaborate/elaborate.h"
#include "import/captures/reader.h"
#include "import/save.h"
#include "syntax/format.h"

#include <math.h>

// Reading

static Code without_mark(Code text) {
  size_t mark = strncmp(text.bytes, "\uFEFF", 3) ? 0 : 3;
  return (Code){text.bytes + mark, text.length - mark};
}

bool may_be_capture(Code text) {
  const char *start = without_mark(text).bytes;
  return start[strspn(start, " \t\r\n")] == '{';
}

static json_t *parse_json(Capture *capture, Code text) {
  json_error_t flaw;
  json_t *root = json_loadb(text.bytes, text.length, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &flaw);
  if (root) return root;
  Diagnostic *error =
      report_flaw(capture, "line %d, column %d is not JSON: %s", flaw.line, flaw.column, flaw.text);
  if (json_error_code(&flaw) == json_error_premature_end_of_input)
    add_help(error, "the file may have been cut short");
  if (strstr(flaw.text, "'NaN'") || strstr(flaw.text, "'Infinity'") || strstr(flaw.text, "'-'"))
    add_help(error, "a number that is not finite is the sign of a training that failed");
  return NULL;
}

static void read_any(Capture *capture, json_t *root) {
  if (json_object_get(root, "architecture"))
    read_nam(capture, root);
  else if (json_object_get(root, "model_data"))
    read_guitarml(capture, root);
  else if (json_object_get(root, "layers"))
    add_help(refuse_feature(capture, "a list of `layers`, as RTNeural and AIDA-X write"),
             "if it was trained in PyTorch, import the JSON file with `model_data` and `state_dict` that it "
             "was made from");
  else
    report_flaw(capture,
                "it has neither the `architecture` of a .nam file nor the `model_data` of GuitarML's");
  if (capture->options->submodel && !capture->submodel_count)
    report_flaw(capture, "it is one model, so --submodel has nothing to choose from");
  int given = capture->options->sample_rate;
  if (!capture->sample_rate) capture->sample_rate = given;
  if (given && given != capture->sample_rate)
    report_flaw(capture, "it was made at %d Hz, but --sample-rate says %d", capture->sample_rate, given);
}

// The program

static void print_program(FILE *out, const void *context) {
  const Capture *capture = context;
  fprintf(out, "# A capture in %s's format: %s.\n", capture->maker, capture->kind);
  EACH(credit, capture->credits) {
    fputs("# ", out);
    print_harmless(out, credit);
    fputc('\n', out);
  }
  fprintf(out, "\n%s\n", arena_join(capture->arena, capture->lines, "\n"));
}

static const Source *make_source(const Capture *capture) {
  Code text = print_to_memory(capture->arena, print_program, capture);
  const Source *draft = source_new(capture->arena, capture->options->program, text.bytes, (int)text.length);
  return format_source(capture->arena, draft, capture->diagnostics);
}

static const Graph *make_model(const Capture *capture, const Source *source) {
  Sources sources = {0};
  PUSH(capture->arena, sources, source);
  Program *program = load_sources(capture->arena, sources, capture->diagnostics);
  return program ? elaborate(capture->arena, program, capture->diagnostics) : NULL;
}

// The weights

static bool fill_weight(Capture *capture, SeqWeights *weights, int index, const char *path) {
  const Numbers *numbers = map_find_name(&capture->weights, path);
  if (!numbers || (size_t)numbers->count != seq_weight_length(weights, index)) {
    error_at(capture->diagnostics, NOWHERE, "internal error: the capture does not fill `%s`", path);
    return false;
  }
  for (int64_t i = 0; i < numbers->count; i++)
    if (!isfinite(numbers->values[i]))
      report_flaw(capture, "the biases that make `%s` have no finite sum", path);
  memcpy(weights->values + weights->offsets[index], numbers->values, (size_t)numbers->count * sizeof(float));
  return !capture->has_failed;
}

static bool make_weights(Capture *capture, const Signature *signature, Stored *stored) {
  SeqError error = {0};
  if (!stored_open(stored, capture->arena, signature, capture->diagnostics)) return false;
  if (!seq_vocabularies_settle(stored->vocabularies, capture->options->file, &error))
    return report_failure(&error, capture->diagnostics);
  stored->weights = seq_weights_new(&stored->model, stored->vocabularies->sizes);
  if (!stored->weights) return report_no_memory(capture->diagnostics);
  // The knobs lie between the two sounds.
  SeqUnits *units = stored->vocabularies->units;
  units[0].sample_rate = units[signature->input_count].sample_rate = capture->sample_rate;
  EACH(weight, signature->weights)
    if (!fill_weight(capture, stored->weights, weight_index, weight.path)) return false;
  return true;
}

// Writing

// One that an import wrote can be made again, and one with the same text loses nothing.
static bool may_replace_program(const Capture *capture, const Source *source) {
  const char *path = capture->options->program;
  if (!seq_may_be_only_copy(path)) return true;
  Code old = read_bytes(capture->arena, path);
  if (old.bytes && old.length == (size_t)source->length && !memcmp(old.bytes, source->text, old.length))
    return true;
  add_help(error_at(capture->diagnostics, NOWHERE,
                    "will not write %s: it is not from an import, or has been edited since", path),
           "name other files with -o, or delete that one");
  return false;
}

// Captures with other dilations or activations may have tensors of the same shapes, so a player needs the
// equations to tell them apart. Those follow the opening comment.
static json_t *make_metadata(const Source *source, const Stored *stored) {
  json_t *metadata = seq_weights_metadata(SEQ_WEIGHTS_FORMAT, stored->vocabularies);
  const char *equations = strstr(source->text, "\n\n") + 2;
  if (json_object_set_new(metadata, IMPORTED_EQUATIONS, json_string(equations)) == 0) return metadata;
  json_decref(metadata);
  return NULL;
}

// The program takes its place last, so that it is not left without its weights.
static bool write_both(const Capture *capture, const Source *source, const Stored *stored) {
  const CaptureOptions *options = capture->options;
  SeqReplacement file;
  SeqError error = {0};
  bool is_users = seq_may_be_only_copy(options->program);
  if (!seq_replacement_begin(&file, options->program, &error))
    return report_failure(&error, capture->diagnostics);
  fwrite(source->text, 1, (size_t)source->length, file.stream);
  json_t *metadata = make_metadata(source, stored);
  bool ok = metadata ? save_imported(capture->arena, options->weights, stored, metadata, capture->diagnostics)
                     : report_no_memory(capture->diagnostics);
  json_decref(metadata);
  if (!ok || is_users) {
    seq_replacement_abandon(&file);
    return ok;
  }
  if (!seq_replacement_commit(&file, &error)) return report_failure(&error, capture->diagnostics);
  seq_stamp(options->program);
  return true;
}

static void report_written(const Capture *capture, int knob_count) {
  fprintf(stderr, "Wrote %s and %s: %s, ", capture->options->program, capture->options->weights,
          capture->kind);
  if (knob_count)
    fputs(knob_count > 1 ? arena_format(capture->arena, "with %d knobs, ", knob_count) : "with a knob, ",
          stderr);
  if (capture->sample_rate)
    fprintf(stderr, "for %d Hz\n", capture->sample_rate);
  else
    fputs("whose file gives no sample rate\nGive that of its recordings with --sample-rate, and sounds at "
          "any other are converted\n",
          stderr);
  if (capture->submodel_count > 1)
    fprintf(stderr, "It is submodel %d of %d; --submodel takes another, and 1 is the smallest\n",
            capture->submodel, capture->submodel_count);
}

void import_capture(Arena *arena, Code text, const CaptureOptions *options, Diagnostics *diagnostics) {
  Capture capture = {arena, options, diagnostics, .has_failed = false};
  json_t *root = parse_json(&capture, without_mark(text));
  if (root) read_any(&capture, root);
  json_decref(root);
  const Source *source = capture.has_failed ? NULL : make_source(&capture);
  const Graph *model = source && may_replace_program(&capture, source) ? make_model(&capture, source) : NULL;
  Stored stored = {0};
  if (model && make_weights(&capture, model->signature, &stored) && write_both(&capture, source, &stored))
    report_written(&capture, model->signature->input_count - 1);
  stored_release(&stored);
}
