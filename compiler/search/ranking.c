#include "search/ranking.h"

#include "driver/tools.h"

#include <unistd.h>

RoundCounts tally_rounds(const Pool *pool, int count) {
  RoundCounts tally = {0};
  for (const Round *round = pool->rounds.items; round < pool->rounds.items + count; round++) {
    if (!round->is_new || !round->candidate->parent) continue;
    tally.tried++;
    tally.remembered += round->trials.count > 1;
    tally.passed += round->outcome == OUTCOME_PASSED;
    tally.diverged += round->outcome == OUTCOME_DIVERGED;
    tally.broken += round->outcome >= OUTCOME_UNFIT;
    tally.repeats += round->repeats;
  }
  return tally;
}

static const Candidate *find_ancestor(const Candidate *candidate, int *generations) {
  for (*generations = 0; candidate->parent; ++*generations) candidate = candidate->parent;
  return candidate;
}

static const char *spell_settings(Arena *arena, Settings settings) {
  return arena_format(arena, "rate: %g, clip: %g%s", settings.rate, settings.clip,
                      settings.init > 0 ? arena_format(arena, ", init: uniform(%g)", settings.init) : "");
}

static void add_field(Arena *arena, json_t *row, const char *task, const char *name, json_t *value) {
  json_object_set_new(row, arena_format(arena, "%s_%s", task, name), value ? value : json_null());
}

// A row of the table. Jansson has no value for a number that is not finite.
static json_t *describe_standing(const Pool *pool, Standing standing, int rank) {
  Arena *arena = pool->arena;
  const Candidate *candidate = standing.candidate;
  int generations = 0;
  const char *ancestor = find_ancestor(candidate, &generations)->name;
  json_t *row =
      json_pack("{si ss so? so? si ss si si}", "rank", rank, "cell", candidate->name, "fitness",
                standing.is_finalist ? json_real(standing.fitness) : NULL, "search_fitness",
                json_real(candidate->fitness), "trials", candidate->trial_count, "ancestor", ancestor,
                "generations", generations, "matrices", count_terms_of(&candidate->cell, TERM_DENSE));
  for (int index = FILTER + 1; index < pool->tasks.count; index++) {
    const char *task = pool->tasks.items[index].name;
    Measure measure = standing.is_finalist ? standing.measures[index] : (Measure){NAN, NAN, NAN};
    add_field(arena, row, task, "test", json_real(measure.mean));
    add_field(arena, row, task, "deviation", json_real(measure.deviation));
    add_field(arena, row, task, "valid", json_real(candidate->best[index].figure));
    add_field(arena, row, task, "settings",
              json_string(spell_settings(arena, candidate->best[index].settings)));
  }
  return row;
}

static json_t *describe_standings(const Pool *pool, Standings standings) {
  json_t *rows = json_array();
  EACH(standing, standings)
    json_array_append_new(rows, describe_standing(pool, standing, standing_index + 1));
  return rows;
}

static void print_line(FILE *out, json_t *row, bool is_header) {
  const char *key = NULL, *separator = "";
  json_t *value = NULL;
  json_object_foreach(row, key, value) {
    fputs(separator, out);
    separator = "\t";
    if (is_header || json_is_string(value))
      fputs(is_header ? key : json_string_value(value), out);
    else if (json_is_number(value))
      fprintf(out, "%.9g", json_number_value(value));
  }
  fputc('\n', out);
}

static void print_table(FILE *out, const void *rows) {
  print_line(out, json_array_get(rows, 0), true);
  for (size_t i = 0; i < json_array_size(rows); i++) print_line(out, json_array_get(rows, i), false);
}

// A file that is there already came from an earlier ranking, and may have been edited since.
static bool write_cell(Arena *arena, const Candidate *candidate, const char *folder,
                       Diagnostics *diagnostics) {
  const char *path = arena_format(arena, "%s/%s.seq", folder, candidate->name);
  int generations = 0;
  const char *ancestor = find_ancestor(candidate, &generations)->name;
  const char *text = arena_format(arena, "# Found by `seqc search`, %d generation%s from %s.\n%s",
                                  generations, generations == 1 ? "" : "s", ancestor, candidate->definition);
  return access(path, F_OK) == 0 || write_bytes(path, (Code){text, strlen(text)}) ||
         cannot_write(path, diagnostics);
}

bool write_ranking(const Pool *pool, Standings standings, const char *folder, Diagnostics *diagnostics) {
  EACH(standing, standings)
    if (standing.is_finalist && standing.candidate->parent &&
        !write_cell(pool->arena, standing.candidate, folder, diagnostics))
      return false;
  json_t *rows = describe_standings(pool, standings);
  Code table = print_to_memory(pool->arena, print_table, rows);
  json_decref(rows);
  const char *path = arena_format(pool->arena, "%s/ranking.tsv", folder);
  return write_bytes(path, table) || cannot_write(path, diagnostics);
}

static void print_as_json(FILE *out, const Pool *pool, Standings standings) {
  RoundCounts tally = tally_rounds(pool, pool->counted);
  json_t *object = json_pack("{si si si si si si so}", "tried", tally.tried, "remembered", tally.remembered,
                             "passed", tally.passed, "diverged", tally.diverged, "broken", tally.broken,
                             "repeats", tally.repeats, "ranking", describe_standings(pool, standings));
  json_dumpf(object, out, JSON_REAL_PRECISION(9));
  json_decref(object);
  fputc('\n', out);
}

void print_ranking(FILE *out, const Pool *pool, Standings standings, bool as_json) {
  if (as_json) {
    print_as_json(out, pool, standings);
    return;
  }
  fprintf(out, "%-10s %7s %9s", "cell", "fitness", "in search");
  for (const SearchTask *task = pool->tasks.items + FILTER + 1; task < pool->tasks.items + pool->tasks.count;
       task++)
    fprintf(out, "  %20s", arena_format(pool->arena, "%s %s", task->name, task->metric));
  fputc('\n', out);
  EACH(standing, standings) {
    if (!standing.is_finalist) break;
    fprintf(out, "%-10s %7.3f %9.3f", standing.candidate->name, standing.fitness,
            standing.candidate->fitness);
    for (const Measure *measure = standing.measures + FILTER + 1;
         measure < standing.measures + pool->tasks.count; measure++)
      fprintf(out, "  %20s",
              isnan(measure->mean)
                  ? "diverged"
                  : arena_format(pool->arena, "%#.4g +- %.2g", measure->mean, measure->deviation));
    fputc('\n', out);
  }
}
