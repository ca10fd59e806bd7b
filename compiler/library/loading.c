// What `--loadable` adds to a library's header and to its glue.
#include "library/interface.h"

#include <inttypes.h>

void declare_loading(FILE *out, const Library *library) {
  const WeightLayout *layout = &library->weights;
  print_named(
      out, library,
      "\n// Weights\n"
      "//\n"
      "// `numbers` holds these tensors, one after another and each row by row. Each has its path in a "
      "weights\n"
      "// file, where the units, mean.PORT and deviation.PORT, are among the metadata.\n"
      "typedef struct {\n"
      "  const char *path; // NULL after the last\n"
      "  size_t rank, shape[3];\n"
      "  size_t offset, count; // in floats\n"
      "} @_tensor;\n"
      "#define $_TENSOR_COUNT %d\n"
      "#define $_NUMBER_COUNT %zu\n"
      "extern const @_tensor @_tensors[$_TENSOR_COUNT + 1];\n"
      "\n"
      "// `weights` is the caller's memory. Any number of streams may share it, and it must last as long as "
      "they.\n"
      "#define $_WEIGHTS_SIZE %zu\n"
      "#define $_WEIGHTS_ALIGNMENT 64\n"
      "size_t @_weights_size(void);\n"
      "\n"
      "// A bad number is one that is not finite, or a deviation of 0.\n"
      "enum { $_LOADED, $_WRONG_COUNT, $_BAD_NUMBER };\n"
      "\n"
      "// Fills `weights`, or after an error leaves it as it was, and returns one of the above. It never\n"
      "// allocates, and writes nowhere else, so streams on other weights can run meanwhile.\n"
      "int @_load(void *weights, const float *numbers, size_t count);\n",
      layout->tensors.count, layout->number_count, layout->floats * sizeof(float));
}

// A path may have letters of any script, which not every compiler would take as they are.
static void print_path(FILE *out, const char *path) {
  for (; *path; path++) fprintf(out, "\\%03o", (unsigned char)*path);
}

static void print_step(FILE *out, SeqLoadStep step) {
  SeqPacking block = step.packing;
  fprintf(out, "  {%zu, %zu, %zu, %s, {%td, %td, %td, %td, %td, %td, %d, %d, %d}, %d},\n", step.from, step.to,
          step.count,
          !step.pack                    ? "NULL"
          : block.precision == SEQ_INT8 ? "seq_quantise"
                                        : "seq_pack",
          block.stride, block.top, block.left, block.depth, block.width, block.panel, block.transposed,
          block.is_balanced, (int)block.precision, step.divides);
}

void define_loading(FILE *out, const Library *library) {
  const WeightLayout *layout = &library->weights;
  print_named(out, library, "\nconst @_tensor @_tensors[] = {\n");
  EACH(tensor, layout->tensors) {
    fputs("  {\"", out);
    print_path(out, tensor.path);
    fprintf(out, "\", %d, {%" PRId64 ", %" PRId64 ", %" PRId64 "}, %zu, %zu},\n", tensor.rank,
            tensor.shape[0], tensor.shape[1], tensor.shape[2], tensor.offset, tensor.count);
  }
  fputs("  {0}};\nstatic const SeqLoadStep load_steps[] = {\n", out);
  EACH(step, layout->steps) print_step(out, step);
  print_named(out, library,
              "  {0}};\n"
              "size_t @_weights_size(void) { return $_WEIGHTS_SIZE; }\n"
              "int @_load(void *weights, const float *numbers, size_t count) {\n"
              "  if (count != $_NUMBER_COUNT) return SEQ_WRONG_COUNT;\n"
              "  if (!seq_are_loadable(load_steps, %d, numbers, count)) return SEQ_BAD_NUMBER;\n"
              "  memset(weights, 0, $_WEIGHTS_SIZE);\n"
              "  seq_load(load_steps, %d, numbers, weights);\n"
              "  return SEQ_LOADED;\n"
              "}\n",
              layout->steps.count, layout->steps.count);
}
