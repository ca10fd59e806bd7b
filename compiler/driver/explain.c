// The explanation is made as JSON, and the text for people is printed from that.
#include "driver/explain.h"

#include "base/report.h"
#include "plan/label.h"
#include "plan/summary.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { MOST_COLUMNS = 5, MOST_PATHS_SHOWN = 4 };

// What the kernels of prediction and of training do for each row of one space.
typedef struct {
  const char *each;
  Works work[2];
} Cost;

typedef struct {
  const Graph *graph;
  ChunkObstacles unchunked;
  Arena *arena;
  LIST(Cost) costs;
} Explainer;

static const char *with_commas(Arena *arena, int64_t count) {
  if (count < 1000) return arena_format(arena, "%" PRId64, count);
  return arena_format(arena, "%s,%03d", with_commas(arena, count / 1000), (int)(count % 1000));
}

// A number, or if it depends on a vocabulary, a formula.
static json_t *describe_count(const Explainer *x, Works works) {
  int64_t fixed = 0;
  const char *formula = "";
  EACH(work, works) {
    if (!work.sizes[0].terms) {
      fixed += work.count;
      continue;
    }
    const char *term =
        work.count == 1 ? "" : arena_format(x->arena, " * %s", with_commas(x->arena, work.count));
    for (const Size *size = work.sizes; size < work.sizes + COUNT_OF(work.sizes) && size->terms; size++)
      term = arena_format(x->arena, size->fixed || size->terms->next ? "%s * (%s)" : "%s * %s", term,
                          size_text(x->graph, *size));
    formula = arena_format(x->arena, "%s + %s", formula, term + strlen(" * "));
  }
  if (!*formula) return json_integer(fixed);
  return json_sprintf("%s%s", fixed ? with_commas(x->arena, fixed) : "",
                      formula + (fixed ? 0 : strlen(" + ")));
}

static json_t *describe_shape(const Explainer *x, Shape shape) {
  json_t *sizes = json_array();
  for (int i = 0; i < shape.rank; i++)
    json_array_append_new(sizes, shape.sizes[i].terms ? json_string(size_text(x->graph, shape.sizes[i]))
                                                      : json_integer(shape.sizes[i].fixed));
  return sizes;
}

// What a value or a kernel has one row for.
static const char *describe_rows(const Explainer *x, Axes space) {
  space = ragged_axes(space);
  if (!space.count) return space.kind == SEQ_SPACE_SINGLE ? "batch" : "example";
  Axes ascending = axes_union(SINGLE_AXES, space);
  const char *text = space.count == 1 ? "position of" : space.count == 2 ? "pair of" : "combination of";
  for (int i = 0; i < ascending.count; i++)
    text = arena_format(x->arena, "%s%s %s", text, i ? " and" : "", axis_text(x->graph, ascending.list[i]));
  return text;
}

static const char *describe_space(const Explainer *x, Axes space) {
  const char *text = describe_rows(x, space);
  for (int i = space.ragged_count; i < space.count; i++)
    text = arena_format(x->arena, "%s, and %s", text, axis_text(x->graph, space.list[i]));
  return text;
}

static int compare_paths(const void *left, const void *right) {
  return strverscmp(((const Weight *)left)->path, ((const Weight *)right)->path);
}

static void add_weights(const Explainer *x, json_t *model) {
  json_t *weights = json_array();
  Works total = {0};
  const Signature *signature = x->graph->signature;
  LIST(Weight)
  sorted = {arena_copy(x->arena, signature->weights.items, (size_t)signature->weights.count * sizeof(Weight)),
            signature->weights.count, 0};
  qsort(sorted.items, (size_t)sorted.count, sizeof(Weight), compare_paths);
  EACH(weight, sorted) {
    json_t *shape = describe_shape(x, weight.shape);
    if (weight.stack) json_array_insert_new(shape, 0, json_integer(weight.stack));
    Work size = {weight.stack ? weight.stack : 1,
                 {weight.shape.sizes[0], weight.shape.sizes[1], fixed_size(1)}};
    Works own = {0};
    add_work(x->arena, &own, size);
    add_work(x->arena, &total, size);
    json_t *entry = json_pack("{s:s, s:o, s:o}", "path", weight.path, "shape", shape, "parameters",
                              describe_count(x, own));
    if (weight.rate_factor != 1 || weight.decay_factor != 1)
      json_object_set_new(
          entry, "factors",
          json_pack("{s:f, s:f}", "rate", weight.rate_factor, "weight_decay", weight.decay_factor));
    json_array_append_new(weights, entry);
  }
  json_object_set_new(model, "parameters", describe_count(x, total));
  json_object_set_new(model, "weights", weights);
}

static json_t *describe_values(const Explainer *x, const Graph *inspected) {
  json_t *values = json_array();
  EACH(named, inspected->signature->named) {
    const Node *node = inspected->shown.items[named.shown];
    if (node->inputs[0]->op == OP_WEIGHT) continue;
    json_array_append_new(
        values, json_pack("{s:s, s:o, s:s}", "path", named.path, "shape",
                          named.vocabulary < 0 ? describe_shape(x, node->shape) : json_string("token"),
                          "each", describe_space(x, node->axes)));
  }
  return values;
}

static json_t *describe_kernel(Explainer *x, const Plan *plan, const Kernel *kernel, bool trains) {
  Label label = label_kernel(plan, kernel);
  const char *each = describe_rows(x, kernel->space);
  int at = 0;
  while (at < x->costs.count && strcmp(x->costs.items[at].each, each) != 0) at++;
  if (at == x->costs.count) PUSH(x->arena, x->costs, (Cost){.each = each});
  EACH(work, label.work) add_work(x->arena, &x->costs.items[at].work[trains], work);

  json_t *paths = json_array();
  EACH(path, label.paths) json_array_append_new(paths, json_string(path));
  // clang-format off
  return json_pack("{s:s, s:s, s:o, s:o?, s:i, s:s, s:o}",
      "kind", kernel_kind_name(kernel->kind),
      "pass", label.is_backward ? "backward" : "forward",
      "paths", paths,
      "file", json_string(label.file), // null unless it is UTF-8
      "line", label.line,
      "each", each,
      "operations", describe_count(x, label.work));
  // clang-format on
}

static json_t *describe_course(const Plan *plan, SeqRun run, int axis) {
  return run == SEQ_RUN_ONCE ? json_null() : json_string(run_text(plan, run, axis));
}

static json_t *describe_plan(Explainer *x, const Plan *plan, bool trains) {
  json_t *stages = json_array();
  EACH(stage, plan->stages) {
    json_t *sections = json_array();
    for (int s = 0; s < stage.section_count; s++) {
      Section section = plan->sections.items[stage.first_section + s];
      json_t *kernels = json_array();
      for (int k = 0; k < section.kernel_count; k++)
        json_array_append_new(
            kernels, describe_kernel(x, plan, &plan->kernels.items[section.first_kernel + k], trains));
      json_array_append_new(sections, json_pack("{s:s?, s:o, s:b, s:o}", "tiles",
                                                region_in(plan, section) ? section_text(plan, section) : NULL,
                                                "loop", describe_course(plan, section.run, section.axis),
                                                "scan", is_scan(plan, section), "kernels", kernels));
    }
    json_array_append_new(stages,
                          json_pack("{s:o, s:o}", "blocks", describe_course(plan, stage.run, stage.axis),
                                    "sections", sections));
  }
  return stages;
}

static LoopSummary with_chunk_obstacle(const Explainer *x, LoopSummary loop) {
  EACH(obstacle, x->unchunked)
    EACH(path, loop.states) {
      if (loop.reason || !obstacle.state->path || strcmp(path, obstacle.state->path) != 0) continue;
      loop.course = arena_format(x->arena, "%s, not in chunks", loop.course);
      loop.cause = obstacle.cause;
      loop.reason = arena_format(x->arena, "%s %s", name_equation(x->arena, obstacle.cause), obstacle.reason);
    }
  return loop;
}

static json_t *describe_loops(const Explainer *x, const Plan *plan) {
  json_t *loops = json_array();
  LoopSummaries summaries = summarise_loops(plan);
  EACH(summary, summaries) {
    LoopSummary loop = with_chunk_obstacle(x, summary);
    json_t *states = json_array();
    EACH(path, loop.states) json_array_append_new(states, json_string(path));
    json_array_append_new(loops,
                          json_pack("{s:o, s:b, s:s, s:s?, s:o?}", "states", states, "scan", loop.is_scan,
                                    "runs", loop.course, "equation", loop.cause ? loop.cause->path : NULL,
                                    "reason", loop.reason ? json_string(loop.reason) : NULL));
  }
  return loops;
}

static json_t *describe_model(Explainer *x, Plan *const plans[SEQ_PLAN_COUNT]) {
  json_t *model = json_pack("{s:s}", "model", x->graph->signature->name), *costs = json_array();
  add_weights(x, model);
  json_object_set_new(model, "values", describe_values(x, plans[SEQ_PLAN_INSPECT]->graph));
  json_object_set_new(model, "operations", costs);
  json_object_set_new(model, "loops", describe_loops(x, plans[SEQ_PLAN_TRAIN]));
  json_t *prediction = describe_plan(x, plans[SEQ_PLAN_PREDICT], false),
         *following = describe_plan(x, plans[SEQ_PLAN_FOLLOW], false);
  json_array_extend(prediction, following);
  json_decref(following);
  json_object_set_new(model, "prediction", prediction);
  json_object_set_new(model, "training", describe_plan(x, plans[SEQ_PLAN_TRAIN], true));
  EACH(cost, x->costs)
    json_array_append_new(costs, json_pack("{s:s, s:o, s:o}", "each", cost.each, "prediction",
                                           describe_count(x, cost.work[false]), "training",
                                           describe_count(x, cost.work[true])));
  return model;
}

// The text

// NOLINTBEGIN(bugprone-macro-parentheses)
#define EACH_JSON(item, array)                                                                               \
  for (size_t item##_at = 0; item##_at < json_array_size(array); item##_at++)                                \
    for (const json_t *item = json_array_get(array, item##_at); item; item = NULL)
// NOLINTEND(bugprone-macro-parentheses)

// A row of only one cell is a heading, which may run across the columns.
typedef struct {
  const char *cells[MOST_COLUMNS];
} TableRow;

typedef LIST(TableRow) Table;

static int count_columns(const char *text) {
  int columns = 0;
  utf8proc_int32_t character = 0;
  for (utf8proc_ssize_t size;
       *text && (size = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &character)) > 0; text += size)
    columns += utf8proc_charwidth(character);
  return columns;
}

static void print_table(FILE *out, const char *title, Table table) {
  int widths[MOST_COLUMNS] = {0};
  EACH(row, table)
    for (int i = 0; i < MOST_COLUMNS && row.cells[1] && row.cells[i]; i++)
      if (count_columns(row.cells[i]) > widths[i]) widths[i] = count_columns(row.cells[i]);
  fprintf(out, "\n%s\n", title);
  EACH(row, table) {
    for (int i = 0; i < MOST_COLUMNS && row.cells[i]; i++) {
      fprintf(out, "%*s", i ? 2 + widths[i - 1] - count_columns(row.cells[i - 1]) : 2, "");
      print_harmless(out, row.cells[i]);
    }
    fputc('\n', out);
  }
}

// A count, a shape, a string or a weight's factors.
static const char *text_of(Arena *arena, const json_t *object, const char *key) {
  const json_t *value = json_object_get(object, key);
  if (json_is_integer(value)) return with_commas(arena, json_integer_value(value));
  if (json_is_object(value))
    return arena_format(arena, "rate: %g, weight_decay: %g",
                        json_number_value(json_object_get(value, "rate")),
                        json_number_value(json_object_get(value, "weight_decay")));
  if (!json_is_array(value)) return json_is_string(value) ? json_string_value(value) : "";
  const char *text = "";
  EACH_JSON(size, value)
  text = json_is_string(size)
             ? arena_format(arena, "%s, %s", text, json_string_value(size))
             : arena_format(arena, "%s, %" JSON_INTEGER_FORMAT, text, json_integer_value(size));
  return arena_format(arena, "[%s]", *text ? text + 2 : "");
}

static void print_list(FILE *out, Arena *arena, const char *title, const json_t *list, TableRow keys,
                       TableRow headings) {
  Table table = {0};
  PUSH(arena, table, headings);
  EACH_JSON(item, list) {
    TableRow row = {0};
    for (int i = 0; keys.cells[i]; i++) row.cells[i] = text_of(arena, item, keys.cells[i]);
    for (int i = MOST_COLUMNS - 1; i > 1 && (!row.cells[i] || !*row.cells[i]); i--) row.cells[i] = NULL;
    PUSH(arena, table, row);
  }
  if (table.count > 1) print_table(out, title, table);
}

static const char *list_paths(Arena *arena, const json_t *paths) {
  const char *names = "";
  EACH_JSON(path, paths)
  if (path_at < MOST_PATHS_SHOWN)
    names = arena_format(arena, "%s%s%s", names, path_at ? ", " : "", json_string_value(path));
  if (json_array_size(paths) <= MOST_PATHS_SHOWN) return names;
  return arena_format(arena, "%s and %zu more", names, json_array_size(paths) - MOST_PATHS_SHOWN);
}

static void print_loops(FILE *out, Arena *arena, const json_t *loops) {
  Table table = {0};
  PUSH(arena, table, (TableRow){{"states", "in training"}});
  EACH_JSON(loop, loops) {
    const char *reason = text_of(arena, loop, "reason");
    PUSH(arena, table,
         (TableRow){{list_paths(arena, json_object_get(loop, "states")),
                     arena_format(arena, "%s%s%s", text_of(arena, loop, "runs"), *reason ? ", since " : "",
                                  reason)}});
  }
  if (table.count > 1) print_table(out, "Loops", table);
}

static TableRow kernel_row(Arena *arena, const json_t *kernel) {
  const char *names =
      arena_format(arena, "%s%s", strcmp(text_of(arena, kernel, "pass"), "forward") ? "gradient of " : "",
                   list_paths(arena, json_object_get(kernel, "paths")));
  return (TableRow){{arena_format(arena, "    %s", text_of(arena, kernel, "kind")),
                     text_of(arena, kernel, "operations"), text_of(arena, kernel, "each"),
                     arena_format(arena, "%s:%" JSON_INTEGER_FORMAT, text_of(arena, kernel, "file"),
                                  json_integer_value(json_object_get(kernel, "line"))),
                     names}};
}

static void print_plan(FILE *out, Arena *arena, const char *title, const json_t *stages) {
  Table table = {0};
  PUSH(arena, table, (TableRow){{"    kernel", "operations", "for each", "source", "equations"}});
  EACH_JSON(stage, stages) {
    const char *blocks = text_of(arena, stage, "blocks");
    PUSH(arena, table,
         (TableRow){
             {*blocks ? arena_format(arena, "in blocks of positions, %s", blocks) : "on the whole batch"}});
    EACH_JSON(section, json_object_get(stage, "sections")) {
      const char *loop = text_of(arena, section, "loop"), *tiles = text_of(arena, section, "tiles");
      PUSH(arena, table,
           (TableRow){
               {*loop    ? arena_format(arena, "  inside the %s %s, at each step",
                                     json_is_true(json_object_get(section, "scan")) ? "scan" : "loop", loop)
                : *tiles ? arena_format(arena, "  in %s, with nothing stored for each pair", tiles)
                         : "  outside the loops"}});
      EACH_JSON(kernel, json_object_get(section, "kernels")) PUSH(arena, table, kernel_row(arena, kernel));
    }
  }
  print_table(out, title, table);
}

static void print_model(FILE *out, Arena *arena, const json_t *model) {
  fprintf(out, "%s has %s parameters.\n", text_of(arena, model, "model"),
          text_of(arena, model, "parameters"));
  TableRow weight = {{"path", "shape", "parameters"}};
  EACH_JSON(each, json_object_get(model, "weights"))
  if (json_object_get(each, "factors")) weight.cells[3] = "factors";
  print_list(out, arena, "Weights", json_object_get(model, "weights"), weight, weight);
  print_list(out, arena, "Values", json_object_get(model, "values"), (TableRow){{"path", "shape", "each"}},
             (TableRow){{"path", "shape", "one for each"}});
  print_list(out, arena, "Operations (a multiplication and an addition are two)",
             json_object_get(model, "operations"), (TableRow){{"each", "prediction", "training"}},
             (TableRow){{"for each", "prediction", "training"}});
  print_loops(out, arena, json_object_get(model, "loops"));
  print_plan(out, arena, "Prediction", json_object_get(model, "prediction"));
  print_plan(out, arena, "Training", json_object_get(model, "training"));
}

void explain(FILE *out, Plan *const plans[SEQ_PLAN_COUNT], ChunkObstacles unchunked, bool as_json) {
  const Graph *graph = plans[SEQ_PLAN_TRAIN]->graph;
  json_t *model = describe_model(&(Explainer){graph, unchunked, .arena = graph->arena}, plans);
  if (as_json) {
    json_dumpf(model, out, 0);
    fputc('\n', out);
  } else {
    print_model(out, graph->arena, model);
  }
  json_decref(model);
}
