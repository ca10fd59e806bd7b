#include "search/journal.h"

#include "driver/tools.h"
#include "search/round.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#define FORMAT "seq-search/1"

bool lock_journal(Journal *journal, Diagnostics *diagnostics) {
  journal->file = fopen(journal->path, "ae");
  if (!journal->file) return cannot_write(journal->path, diagnostics);
  if (flock(fileno(journal->file), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return true;
  error_at(diagnostics, NOWHERE, "another search is writing %s", journal->path);
  return false;
}

static bool write_line(const Journal *journal, json_t *line, Diagnostics *diagnostics) {
  json_dumpf(line, journal->file, 0);
  json_decref(line);
  fputc('\n', journal->file);
  return fflush(journal->file) == 0 || cannot_write(journal->path, diagnostics);
}

static json_t *describe_search(const Pool *pool) {
  json_t *tasks = json_object();
  EACH(task, pool->tasks) json_object_set_new(tasks, task.name, json_sprintf("%016" PRIx64, task.hash));
  return json_pack("{ss sI si si so}", "format", FORMAT, "seed", (json_int_t)pool->seed, "trials",
                   pool->trial_count, "lag", pool->lag, "tasks", tasks);
}

// What keeps this search from being the journal's, or NULL.
static const char *find_difference(Pool *pool, json_t *header) {
  static const char *const differences[][2] = {
      {"format", "is not of the format " FORMAT},
      {"seed", "was begun with another --seed"},
      {"trials", "was begun with other --trials"},
      {"tasks", "was begun with another program, other data or other flags"}};
  const char *found = NULL;
  json_t *own = describe_search(pool);
  for (int i = 0; i < COUNT_OF(differences) && !found; i++)
    if (!json_equal(json_object_get(own, differences[i][0]), json_object_get(header, differences[i][0])))
      found = differences[i][1];
  json_decref(own);
  if (!found && (json_unpack(header, "{si}", "lag", &pool->lag) != 0 || pool->lag < 0))
    found = differences[0][1];
  return found;
}

static bool read_round(Pool *pool, json_t *line) {
  const char *name = NULL, *parent = "", *definition = NULL;
  Round round = {0};
  if (json_unpack(line, "{ss s?s s?s s?i sF}", "cell", &name, "parent", &parent, "definition", &definition,
                  "repeats", &round.repeats, "seconds", &round.seconds) != 0)
    return false;
  const Candidate *ancestor = map_find_name(&pool->by_name, parent);
  if (definition && !(ancestor && add_mutant(pool, ancestor, definition))) return false;
  round.candidate = map_find_name(&pool->by_name, name);
  round.is_new = definition;
  if (!round.candidate || !read_result(pool, line, &round)) return false;
  PUSH(pool->arena, pool->rounds, round);
  return true;
}

// A last line without its end was cut off as it was written, and is dropped.
bool read_journal(Journal *journal, Pool *pool, bool resumes, Diagnostics *diagnostics) {
  Code code = read_bytes(pool->arena, journal->path);
  if (!code.bytes) return cannot_write(journal->path, diagnostics);
  const char *line = code.bytes, *end = strchr(line, '\n');
  if (!end || !strchr(end + 1, '\n'))
    return (ftruncate(fileno(journal->file), 0) == 0 || cannot_write(journal->path, diagnostics)) &&
           write_line(journal, describe_search(pool), diagnostics);
  if (!resumes) {
    add_help(error_at(diagnostics, NOWHERE, "%s holds a search already", journal->path),
             "go on with it by adding --resume, or name another folder with -o");
    return false;
  }
  const char *flaw = NULL;
  for (int number = 1; !flaw && (end = strchr(line, '\n')); line = end + 1, number++) {
    json_t *object = json_loadb(line, (size_t)(end - line), 0, NULL);
    flaw = number == 1                ? find_difference(pool, object)
           : read_round(pool, object) ? NULL
                                      : arena_format(pool->arena, "is damaged at line %d", number);
    json_decref(object);
  }
  journal->round_count = pool->rounds.count;
  if (flaw) error_at(diagnostics, NOWHERE, "cannot resume: %s %s", journal->path, flaw);
  return !flaw && (ftruncate(fileno(journal->file), line - code.bytes) == 0 ||
                   cannot_write(journal->path, diagnostics));
}

bool write_journal(Journal *journal, const Pool *pool, Diagnostics *diagnostics) {
  for (; journal->round_count < pool->rounds.count; journal->round_count++) {
    const Round *round = &pool->rounds.items[journal->round_count];
    if (round->outcome == OUTCOME_RUNNING) break;
    const Candidate *candidate = round->candidate;
    json_t *line = json_pack("{ss}", "cell", candidate->name);
    if (round->is_new && candidate->parent)
      json_object_update_new(line, json_pack("{ss ss si}", "parent", candidate->parent->name, "definition",
                                             candidate->definition, "repeats", round->repeats));
    json_object_update_new(line, describe_result(pool, round));
    json_object_set_new(line, "seconds", json_real(round->seconds));
    if (!write_line(journal, line, diagnostics)) return false;
  }
  return true;
}
