// `settle`, in a library's header and in its glue.
#include "library/interface.h"

enum {
  MOST_SETTLING_POSITIONS = 1 << 17, // beyond a model's reach: nearly three seconds at 48 kHz
  USUAL_BLOCK = 64,                  // of a caller's, which is fastest where it starts on one of the stream's
};

static bool is_held(const Library *library, int port) { return takes_port(library, CALL_PROCESS, port); }

bool can_settle(const Library *library) {
  EACH(port, library->signature->ports)
    if (is_output(library, port_index) ? port.vocabulary >= 0 || port.axis == NO_AXIS
                                       : port.vocabulary >= 0 && port.axis != NO_AXIS)
      return false;
  return library->streams;
}

// The least common multiple of the hops, while that is one that a stream could wait for.
static int64_t find_period(const Signature *signature) {
  int64_t period = 1;
  EACH(framing, signature->framings)
    for (int64_t step = period; period % framing.hop && period + step <= MOST_SETTLING_POSITIONS;)
      period += step;
  return period;
}

// Settling stops only after a multiple of this, so that the caller's first position starts a frame and a
// block.
static int64_t find_grain(const Signature *signature) {
  int64_t grain = find_period(signature);
  while (grain % USUAL_BLOCK) grain *= 2;
  return grain;
}

static size_t in_grains(const Library *library, int64_t positions) {
  int64_t grain = find_grain(library->signature);
  return (size_t)((positions + grain - 1) / grain * grain);
}

static size_t settling_reach(const Library *library) {
  return in_grains(library, library->reach.positions + library->latency);
}

static size_t settling_limit(const Library *library) {
  return settling_reach(library) +
         in_grains(library, library->reach.is_unbounded ? MOST_SETTLING_POSITIONS : 0);
}

static void print_settle_at(FILE *out, const Library *library) {
  print_named(out, library, "size_t @_settle_at(void *state");
  for (int i = 0; i < library->signature->input_count; i++)
    if (is_held(library, i)) fprintf(out, ", const float *%s", parameter_name(library, CALL_PROCESS, i));
  fputc(')', out);
}

void declare_settling(FILE *out, const Library *library) {
  print_named(
      out, library,
      "\n// Runs zeros through a stream until its outputs rest, so that a new one starts without a click.\n"
      "// Returns how many positions that took. It gives up at the limit, which may take seconds.\n"
      "#define $_SETTLE_LIMIT %zu\n"
      "size_t @_settle(void *state);\n"
      "// The same, with each input held at one position's numbers, as a knob is. NULL stands for zeros.\n",
      settling_limit(library));
  print_settle_at(out, library);
  fputs(";\n", out);
}

void define_settling(FILE *out, const Library *library) {
  int widest = 1, floats = 0;
  EACH(port, library->signature->ports)
    if (is_output(library, port_index))
      floats += port.width * (port.level_count ? port.level_count : 1);
    else if (is_held(library, port_index) && port.width > widest)
      widest = port.width;
  print_settle_at(out, library);
  fprintf(out,
          " {\n  static const float zeros[%d] = {0};\n"
          "  static const SeqSettling settling = {%zu, %zu, %zu, %zu, %d};\n"
          "  float levels[%d];\n"
          "  return seq_stream_settle(&stream, &settling, state, (const void *[]){",
          widest, (size_t)find_period(library->signature), in_grains(library, 1), settling_reach(library),
          settling_limit(library), floats, 2 * floats);
  for (int i = 0; i < library->signature->input_count; i++) {
    const char *name = parameter_name(library, CALL_PROCESS, i);
    fputs(is_held(library, i) ? arena_format(library->arena, "%s ? %s : zeros, ", name, name) : "NULL, ",
          out);
  }
  print_named(out, library, "NULL}, levels);\n}\nsize_t @_settle(void *state) { return @_settle_at(state");
  for (int i = 0; i < library->signature->input_count; i++) fputs(is_held(library, i) ? ", NULL" : "", out);
  fputs("); }\n", out);
}
