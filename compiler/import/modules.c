// Tells a module's kind by the names of its tensors, and goes through those that hold other modules.
#include "import/importer.h"

static bool refuse_path(const Importer *importer, const char *path) {
  Suggestion nearest = {.wanted = path};
  EACH(weight, importer->signature->weights)
    for (const char *dot = weight.path; (dot = strchr(dot + 1, '.'));)
      suggestion_offer(&nearest,
                       arena_format(importer->arena, "%.*s", (int)(dot - weight.path), weight.path));
  Diagnostic *error = error_at(importer->diagnostics, NOWHERE, "--map: %s has no weights at `%s`",
                               importer->signature->name, path);
  add_help(error, "the program's path comes first; `seqc explain %s` lists them", importer->options->file);
  add_suggestion(error, nearest);
  return false;
}

static bool refuse_module(const Importer *importer, const char *module) {
  enum { MOST_LISTED = 12 };
  Strings modules = {0};
  Map seen = {0};
  EACH(name, importer->tensor_names) {
    if (modules.count == MOST_LISTED) break;
    const char *dot = strrchr(name, '.');
    const char *owner = dot ? arena_format(importer->arena, "`%.*s`", (int)(dot - name), name)
                            : "one with no name, as in PATH=";
    if (!map_find_name(&seen, owner)) PUSH(importer->arena, modules, owner);
    map_put_name(importer->arena, &seen, owner, owner);
  }
  add_help(error_at(importer->diagnostics, NOWHERE, "--map: %s has no layer named `%s`",
                    importer->options->torch, module),
           "its modules include %s%s", modules.count ? arena_join(importer->arena, modules, ", ") : "none",
           strstr(base_name(importer->options->torch), "-of-")
               ? "; if it is one of several shards, give their .index.json"
               : "");
  return false;
}

static bool has_tensors_under(const Importer *importer, const char *module) {
  EACH(name, importer->tensor_names)
    if (name_within(name, module)) return true;
  return false;
}

// As with a seqc.torch.Layer.
static bool has_same_names(const Importer *importer, const char *path, const char *module) {
  EACH(name, importer->tensor_names) {
    const char *member = name_within(name, module);
    if (member && find_member(importer, path, member) < 0) return false;
  }
  return has_tensors_under(importer, module);
}

// Past definitions that only return a call, as `CausalAttention` does.
static const char *unwrap(const Importer *importer, const char *path) {
  const char *inner = join_path(importer, path, "result");
  EACH(weight, importer->signature->weights)
    if (name_within(weight.path, path) && !name_within(weight.path, inner)) return path;
  return has_weights_under(importer, inner) ? unwrap(importer, inner) : path;
}

static const char *resolve(const Importer *importer, const char *path) {
  EACH(alias, importer->signature->aliases)
    if (!strcmp(alias.path, path)) path = alias.target;
  return path;
}

static bool map_any(Importer *importer, const char *path, const char *module);

// Each goes to the path of its own name. One that has no such path is left over, and reported with the rest.
static bool map_members(Importer *importer, const char *path, const char *module) {
  Map seen = {0};
  bool ok = true;
  EACH(name, importer->tensor_names) {
    const char *within = name_within(name, module);
    if (!within) continue;
    const char *member = arena_format(importer->arena, "%.*s", (int)strcspn(within, "."), within),
               *inner = resolve(importer, join_path(importer, path, member));
    if (!*member || map_find_name(&seen, member) || !has_weights_under(importer, inner)) continue;
    map_put_name(importer->arena, &seen, member, member);
    ok &= map_any(importer, inner, join_path(importer, module, member));
  }
  if (seen.count) return ok;
  add_help(error_at(importer->diagnostics, NOWHERE,
                    "`%s` is no layer that is known, and none of its members has a namesake under `%s`",
                    module, path),
           "map its members one by one; `seqc explain %s` lists the weights by path",
           importer->options->file);
  return false;
}

static bool map_any(Importer *importer, const char *path, const char *module) {
  int weight = find_weight(importer, path);
  if (weight >= 0 && has_tensor(importer, module))
    return copy_tensor(importer, weight, take_tensor(importer, module));
  if (has_same_names(importer, path, module)) return map_members(importer, path, module);
  if (is_batch_norm(importer, module)) return map_batch_norm(importer, unwrap(importer, path), module);
  if (is_linear(importer, module)) return map_linear(importer, unwrap(importer, path), module, NULL);
  if (is_attention(importer, module)) return map_attention(importer, unwrap(importer, path), module);
  if (is_recurrent(importer, module)) return map_recurrent(importer, unwrap(importer, path), module);
  return has_tensors_under(importer, module) ? map_members(importer, path, module)
                                             : refuse_module(importer, module);
}

// For LAYER+NORM.
static bool map_folded(Importer *importer, const char *path, const char *layer, const char *norm) {
  PUSH(importer->arena, importer->mapped, layer);
  PUSH(importer->arena, importer->mapped, norm);
  if (!has_tensors_under(importer, layer)) return refuse_module(importer, layer);
  if (!has_tensors_under(importer, norm)) return refuse_module(importer, norm);
  if (is_linear(importer, layer) && !is_batch_norm(importer, layer) && is_batch_norm(importer, norm))
    return map_linear(importer, unwrap(importer, path), layer, norm);
  error_at(importer->diagnostics, NOWHERE,
           "--map: `%s+%s` must be a Linear or a Conv1d, and then a BatchNorm1d with running statistics",
           layer, norm);
  return false;
}

bool map_module(Importer *importer, const char *path, const char *module) {
  path = resolve(importer, path);
  if (!has_weights_under(importer, path)) return refuse_path(importer, path);
  const char *plus = strchr(module, '+');
  if (plus && !has_tensor(importer, module) && !has_tensors_under(importer, module))
    return map_folded(importer, path, arena_format(importer->arena, "%.*s", (int)(plus - module), module),
                      plus + 1);
  PUSH(importer->arena, importer->mapped, module);
  return map_any(importer, path, module);
}
