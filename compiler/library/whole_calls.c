// The calls for whole sequences, in a library's header and in its glue.
#include "core/search.h"
#include "library/interface.h"

#include <inttypes.h>

static void describe_results(FILE *out, const Library *library) {
  const SeqPort *lead = lead_port(library->signature);
  if (has_several_outputs(library))
    fprintf(out,
            "// Each output has a result of its own to release, or NULL if it is not wanted. An error is in "
            "all.\n"
            "// The options are for `%s`.\n",
            lead->name);
  if (lead->form == SEQ_FORM_CRF)
    fputs("// `crf` finds the best path whatever the beam, and takes no other option but the seed.\n", out);
  if (lead->form == SEQ_FORM_CTC)
    fputs("// `ctc` takes the best path, or with a beam searches prefixes. It takes no other option but the\n"
          "// length penalty and the seed. Its score counts only the paths that were searched, but with "
          "`n_best` all.\n",
          out);
  EACH(port, library->signature->ports)
    if (port.level_count) fprintf(out, "// The numbers of `%s` are [length][levels][width].\n", port.name);
}

static void declare_batches(FILE *out, const Library *library) {
  print_named(out, library,
              "\n// Batches, n-best lists and probabilities\n"
              "\n"
              "typedef struct {\n"
              "  @_options options;\n"
              "  int32_t n_best;        // different answers for each example. The beam is as wide, unless "
              "it is given\n"
              "  int32_t probabilities; // not 0 to keep each class's, for outputs of labels\n"
              "} @_request;\n"
              "\n"
              "// Runs `count` examples together. Each input is an array with an entry for each. `request` "
              "may be NULL.\n"
              "// An output needs `count` results, or with `n_best` so many for each example in turn: the "
              "best first, and\n"
              "// all zeros where the model has no more answers. Release every one.\n"
              "// A bad example has the error in its own results, and the others are answered. The first "
              "error is returned.\n");
  declare_call(out, library, CALL_PREDICT_BATCH);
  if (has_call(library, CALL_PREDICT_TOKENS_BATCH)) declare_call(out, library, CALL_PREDICT_TOKENS_BATCH);
  print_named(
      out, library,
      "// [length][the output's TOKEN_COUNT] until the result is released, or NULL if none were kept.\n"
      "const float *@_probabilities(const @_result *result);\n");
}

void declare_whole_calls(FILE *out, const Library *library) {
  print_named(
      out, library,
      "\n// Whole sequences\n"
      "\n"
      "// All zeros is greedy decoding. An output of numbers heeds only `max_length`.\n"
      "typedef struct {\n"
      "  int32_t beam;         // hypotheses to keep\n"
      "  int32_t max_length;   // of an output that the model ends; 0 is %s\n"
      "  int32_t min_length;\n"
      "  int32_t top_k;        // draw among only so many tokens\n"
      "  float length_penalty; // GNMT's alpha; above 0, a beam favours longer outputs\n"
      "  float temperature;    // above 0, tokens are drawn at random, with no beam\n"
      "  float top_p;          // draw among the fewest tokens that have this share of the probability\n"
      "  uint32_t seed;        // of the draws; 0 is as 1\n"
      "  const char *prefix;   // text that the output starts with, or NULL. Not for pieces\n"
      "} @_options;\n"
      "\n"
      "typedef struct {\n"
      "  double score;      // the tokens' log-probability, with any length penalty\n"
      "  size_t length;     // positions, without an end token\n"
      "  char *text;        // these two for an output of text or labels, and otherwise NULL\n"
      "  int32_t *tokens;\n"
      "  float *numbers;    // [length][width], or NULL\n"
      "  const char *error; // after a failure, its cause in a constant string\n"
      "} @_result;\n"
      "\n"
      "enum { $_OK, $_BAD_INPUT, $_BAD_OPTIONS, $_NO_MEMORY };\n"
      "\n"
      "// Gives what the executable's `predict` does, and returns one of the above. `options` may be NULL.\n"
      "// Text is UTF-8. Labels have spaces between them, and a length counts positions.\n",
      library->stored.vocabularies->cut.horizon
          ? arena_format(library->arena, "%d, the horizon that it was trained for",
                         library->stored.vocabularies->cut.horizon)
          : arena_format(
                library->arena, "%" PRId64 ", or three times the longest input",
                seq_default_length(&library->stored.model, library->stored.vocabularies->longest_output)));
  describe_results(out, library);
  declare_call(out, library, CALL_PREDICT);
  if (has_call(library, CALL_PREDICT_TOKENS)) {
    fputs("// The same, with a string for each word or label, which may then hold spaces.\n", out);
    declare_call(out, library, CALL_PREDICT_TOKENS);
  }
  print_named(
      out, library,
      "// Whether its text had not ended at `max_length`.\nint @_is_cut_off(const @_result *result);\n");
  print_named(
      out, library,
      "// Its score without the length penalty.\ndouble @_log_probability(const @_result *result);\n");
  print_named(out, library,
              "// Frees what a result holds. It is safe after a failure, and twice.\nvoid @_release(@_result "
              "*result);\n");
  declare_batches(out, library);
}

// One example is passed as a batch of one, by the addresses of its parameters.
static void define_prediction(FILE *out, const Library *library, EntryPoint call) {
  const char *address = is_batch(call) ? "" : "&";
  print_prototype(out, library, call);
  fprintf(out, " {\n  return seq_library_predict%s(THE_LIBRARY, (SeqGiven[]){",
          is_batch(call) ? "_batch" : "");
  for (int i = 0; i < library->signature->input_count; i++) {
    const SeqPort *port = port_of(library, i);
    if (!takes_port(library, call, i))
      fputs("{0}, ", out);
    else if (takes_length(call, port))
      fprintf(out, "{%s%s, %s%s, %d}, ", address, parameter_name(library, call, i), address,
              length_name(library, call, i), is_split_at_spaces(port));
    else
      fprintf(out, "{%s%s, NULL, 0}, ", address, parameter_name(library, call, i));
  }
  fprintf(out, "{0}}, %s, (void *[]){", is_batch(call) ? "count, request" : "options");
  EACH(port, library->signature->ports)
    if (is_output(library, port_index)) fprintf(out, "%s, ", destination_name(library, call, port_index));
  fputs("});\n}\n", out);
}

void define_whole_calls(FILE *out, const Library *library) {
  print_named(
      out, library,
      "_Static_assert(sizeof(@_options) == sizeof(SeqCallOptions) && sizeof(@_request) == "
      "sizeof(SeqCallRequest) &&\n  sizeof(@_result) == sizeof(SeqCallResult), \"\");\n"
      "int @_is_cut_off(const @_result *result) { return seq_library_is_cut(result); }\n"
      "double @_log_probability(const @_result *result) { return seq_library_log_probability(result); }\n"
      "const float *@_probabilities(const @_result *result) { return seq_library_probabilities(result); }\n"
      "void @_release(@_result *result) { seq_library_release(result); }\n");
  for (EntryPoint call = CALL_PREDICT; call <= CALL_PREDICT_TOKENS_BATCH; call++)
    if (has_call(library, call)) define_prediction(out, library, call);
}
