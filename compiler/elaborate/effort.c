// Holds elaboration to its limits. A short program can stand for any amount of work, so all work that does
// not go by the length of the text is counted here, whether or not it makes nodes. The first limit to be
// passed halts it: from then on every value fails, and nothing more is reported.
#include "base/bounds.h"
#include "elaborate/elaborator.h"

int steps_for_sizes(const Value *value) {
  if (value->kind == VALUE_SIZE) return count_terms(value->size);
  if (value->kind != VALUE_TENSOR) return 0;
  return count_terms(value->node->shape.sizes[0]) + count_terms(value->node->shape.sizes[1]);
}

void halt(Site site, const char *message) {
  Elaborator *e = site.e;
  if (e->halted) return;
  e->halted = true;
  // The limits are for one model, not for all that a file defines.
  if (e->is_trial) return;
  ERROR(site, "%s", message);
  e->diagnostics->is_closed = true;
}

bool take_steps(Site site, int steps) {
  Elaborator *e = site.e;
  e->halted |= e->diagnostics->is_closed;
  if (e->halted) return false;
  e->steps += steps;
  if (e->depth > MAX_DEPENDENCY_DEPTH)
    halt(site, arena_format(e->arena, "this value depends on a chain of more than %d others",
                            MAX_DEPENDENCY_DEPTH));
  else if (e->graph->nodes.count > MAX_NODES || e->slots.count > MAX_NODES)
    halt(site, arena_format(e->arena, "with every call written out, this program has more than %d operations",
                            MAX_NODES));
  else if (e->steps > MAX_STEPS)
    halt(site,
         arena_format(e->arena, "writing out this program's calls and families takes more than %d steps",
                      MAX_STEPS));
  return !e->halted;
}

bool may_call_at(Site site, int depth) {
  if (depth >= MAX_CALL_DEPTH)
    halt(site, arena_format(site.e->arena, "calls may be at most %d deep", MAX_CALL_DEPTH));
  return !site.e->halted;
}
