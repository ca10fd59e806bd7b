#include "compiler/reference_foreign.h"

#include <dlfcn.h>
#include <stdlib.h>

static float *as_floats(Arena *arena, ReferenceOperand operand) {
  float *floats = NEW_ARRAY(arena, float, operand.size);
  for (int i = 0; operand.numbers && i < operand.size; i++) floats[i] = (float)operand.numbers[i];
  return floats;
}

void call_c_code(Arena *arena, const Foreign *foreign, const int32_t *vocabulary_sizes,
                 const ReferenceOperand *operands, int share, double *out) {
  int count = foreign->operands.count;
  float **values = NEW_ARRAY(arena, float *, count + 1), **gradients = NEW_ARRAY(arena, float *, count + 1);
  SeqOperand *in = NEW_ARRAY(arena, SeqOperand, count + foreign->settings.count), result;
  for (int i = 0; i <= count; i++) {
    values[i] = as_floats(arena, operands[i]);
    gradients[i] = i == count && share >= 0 ? as_floats(arena, operands[count + 1])
                                            : NEW_ARRAY(arena, float, operands[i].size);
    bool is_weight = i >= foreign->input_count && i < count;
    *(i < count ? &in[i] : &result) = (SeqOperand){is_weight ? (void *)values[i] : (void *)&values[i],
                                                   is_weight ? (void *)gradients[i] : (void *)&gradients[i],
                                                   operands[i].size, operands[i].columns};
  }
  EACH(setting, foreign->settings)
    ((double *)(in + count))[setting_index] =
        setting.number + (double)size_given(setting.size, vocabulary_sizes);

  SeqForeignFunction *function = NULL;
  *(void **)&function = dlsym(RTLD_DEFAULT, foreign_symbol(arena, foreign->name, share >= 0));
  if (!function) abort();
  function(1, in, &result);
  int wanted = share < 0 ? count : share;
  for (int i = 0; i < operands[wanted].size; i++) out[i] = (share < 0 ? values : gradients)[wanted][i];
}
