#include "plan/summary.h"

#include <string.h>

// By loop.
typedef struct {
  Strings states;
  bool has_checkpoints;
  const Node *reader;  // outside it, of a large matrix that it makes
  const Node *product; // in it, of two matrices
} Findings;

static void note_state(Arena *arena, Strings *states, const char *path) {
  EACH(known, *states)
    if (!strcmp(known, path)) return;
  PUSH(arena, *states, path);
}

static Findings *gather_findings(const Plan *plan) {
  Arena *arena = plan->graph->arena;
  Findings *all = NEW_ARRAY(arena, Findings, plan->loops.count);
  EACH(node, plan->graph->nodes) {
    const Placement *placement = placement_of(plan, node);
    if (placement->loop != NO_LOOP && node->op == OP_DELAY && node->path)
      note_state(arena, &all[placement->loop].states, node->path);
    if (placement->loop != NO_LOOP && node->op == OP_CHECKPOINT) all[placement->loop].has_checkpoints = true;
    if (placement->loop != NO_LOOP && node->op == OP_MATMUL && is_large_matrix(node))
      all[placement->loop].product = node;
    EACH(read, placement->reads) {
      int loop = placement_of(plan, read.source)->loop;
      if (loop == NO_LOOP || read.source->region || loop == placement->loop || all[loop].reader ||
          read.source->op == OP_CHECKPOINT)
        continue;
      const Node *delay = plan->loops.items[loop].recurrence.delay;
      if (is_large_matrix(read.source) && axes_hold(read.source->axes, delay->axis) &&
          !(read.through && reads_last_step(read.through, delay)))
        all[loop].reader = node;
    }
  }
  return all;
}

const char *name_equation(Arena *arena, const Node *node) {
  const char *name = arena_format(arena, "%s`%s`", node->is_backward ? "the gradient of " : "",
                                  node->path ? node->path : "result");
  Span span = outside_prelude(node->origin).span;
  return span.source
             ? arena_format(arena, "%s (%s:%d)", name, base_name(span.source->name), locate(span).line)
             : name;
}

static LoopSummary summarise_steps(Arena *arena, const TimeLoop *loop, Findings found) {
  const Node *cause = loop->recurrence.obstacle;
  const char *reason = "it has too many operations for one kernel";
  if (cause)
    reason = arena_format(arena, "%s %s", name_equation(arena, cause),
                          cause->op == OP_FOREIGN
                              ? "calls C code at each step"
                              : "multiplies what a state gave by a matrix that all examples share");
  return (LoopSummary){found.states, false,
                       loop->is_persistent ? "step by step, in one kernel if its weights fit on the chip"
                                           : "step by step",
                       cause, reason};
}

static LoopSummary summarise_scan(const Plan *plan, const TimeLoop *loop, Findings found) {
  Arena *arena = plan->graph->arena;
  if (axis_is_chunks(loop->axis))
    return (LoopSummary){found.states, true,
                         arena_format(arena, "in chunks of %d positions", CHUNK_FORM_STEPS), NULL, NULL};
  LoopSummary summary = {found.states, true, "a scan", found.reader, NULL};
  Axes axes = loop->recurrence.delay->axes;
  int innermost = axes.list[axes.count - 1];
  if (axis_is_strip(innermost))
    summary.course =
        arena_format(arena, "a scan in %d strips", axis_in(plan->graph->signature, innermost).length);
  if (found.reader) {
    summary.course = arena_format(arena, "%s that stores its matrices", summary.course);
    summary.reason = arena_format(arena, "%s needs them after the step that made them",
                                  name_equation(arena, found.reader));
  } else if (found.has_checkpoints) {
    summary.course =
        arena_format(arena, "%s, recomputed from every %dth position", summary.course, SEQ_CHUNK_STEPS);
  }
  if (found.product && !found.reader) {
    summary.course = arena_format(arena, "%s, but slow", summary.course);
    summary.cause = found.product;
    summary.reason = arena_format(arena, "%s multiplies two whole matrices at each step",
                                  name_equation(arena, found.product));
  }
  return summary;
}

LoopSummaries summarise_loops(const Plan *plan) {
  Arena *arena = plan->graph->arena;
  const Findings *findings = gather_findings(plan);
  LoopSummaries summaries = {0};
  EACH(section, plan->sections) {
    const TimeLoop *loop = section.loop == NO_LOOP ? NULL : &plan->loops.items[section.loop];
    if (!loop || loop->region || loop->recurrence.delay->is_backward) continue;
    Findings found = findings[section.loop];
    PUSH(arena, summaries,
         loop->is_scan ? summarise_scan(plan, loop, found) : summarise_steps(arena, loop, found));
  }
  return summaries;
}
