// nn.BatchNorm1d, which in inference scales and shifts each channel.
#include "import/importer.h"

#include <math.h>

#define DEFAULT_EPS 1e-5

bool is_batch_norm(const Importer *importer, const char *module) {
  return has_member_tensor(importer, module, "running_mean");
}

// Of those that apply, the one with the longest name, and so the nearest.
static double find_eps(const Importer *importer, const char *module) {
  Epsilon nearest = {"", DEFAULT_EPS};
  EACH(eps, importer->options->epsilons) {
    if (strcmp(module, eps.module) != 0 && !name_within(module, eps.module)) continue;
    importer->uses_eps[eps_index] = true;
    if (strlen(eps.module) >= strlen(nearest.module)) nearest = eps;
  }
  return nearest.value;
}

bool check_eps_used(const Importer *importer) {
  EACH(eps, importer->options->epsilons)
    if (!importer->uses_eps[eps_index])
      add_help(
          error_at(importer->diagnostics, NOWHERE, "--eps: no BatchNorm1d is imported%s",
                   *eps.module ? arena_format(importer->arena, " from `%s`", eps.module) : ""),
          "it takes PyTorch's name for the module; `Norm` and `RMSNorm` have their `eps` in the program");
  return !importer->diagnostics->error_count;
}

bool read_batch_norm(Importer *importer, const char *module, Affine *affine) {
  const Tensor *variance = take_tensor(importer, join_path(importer, module, "running_var"));
  if (!variance) return false;
  int64_t count = count_entries(variance);
  const Tensor *mean = take_vector(importer, module, "running_mean", count, 0),
               *gain = take_vector(importer, module, "weight", count, 1),
               *bias = take_vector(importer, module, "bias", count, 0);
  if (!mean || !gain || !bias) return false;
  Tensor *scale = new_vector(importer->arena, variance->name, count),
         *shift = new_vector(importer->arena, mean->name, count);
  double eps = find_eps(importer, module);
  for (int64_t i = 0; i < count; i++) {
    double factor = gain->values[i] / sqrt(variance->values[i] + eps);
    scale->values[i] = (float)factor;
    shift->values[i] = (float)(bias->values[i] - (factor * mean->values[i]));
    if (isfinite(scale->values[i]) && isfinite(shift->values[i])) continue;
    error_at(importer->diagnostics, NOWHERE,
             "`%s` gives channel %d no finite scale and shift, with a variance of %g and an eps of %g",
             module, (int)i, variance->values[i], eps);
    return false;
  }
  *affine = (Affine){scale, shift};
  return true;
}

bool map_batch_norm(Importer *importer, const char *path, const char *module) {
  int scale = find_member(importer, path, "scale"), shift = find_member(importer, path, "shift");
  Affine affine;
  if (scale >= 0 && shift >= 0)
    return read_batch_norm(importer, module, &affine) && copy_vector(importer, scale, affine.scale) &&
           copy_vector(importer, shift, affine.shift);
  add_help(error_at(importer->diagnostics, NOWHERE, "`%s` is a BatchNorm1d, but `%s` is no `Affine`", module,
                    path),
           "use `Affine` there, or fold it into the Linear or Conv1d before it, as in --map PATH=LAYER+%s",
           module);
  return false;
}
