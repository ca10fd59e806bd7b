// Graphs as text, for `--emit ir` and for messages.
#include "ir/graph.h"

#include <inttypes.h>
#include <string.h>

const char *size_text(const Graph *graph, Size size) {
  Arena *arena = graph->arena;
  Strings parts = {0};
  for (const SizeTerm *term = size.terms; term; term = term->next) {
    int spelling = term->port - graph->signature->ports.count;
    if (spelling >= 0) return arena_format(arena, "\"%s\"", graph->signature->spellings.items[spelling].text);
    // With no vocabulary, it stands for a setting of a definition that nothing calls.
    const SeqPort *port = &graph->signature->ports.items[term->port];
    const char *name = port->vocabulary < 0 ? port->name : arena_format(arena, "size(%s)", port->name);
    PUSH(arena, parts, term->scale == 1 ? name : arena_format(arena, "%" PRId64 " * %s", term->scale, name));
  }
  if (!parts.count) return arena_format(arena, "%" PRId64, size.fixed);
  const char *text = arena_join(arena, parts, " + ");
  if (!size.fixed) return text;
  return arena_format(arena, "%s %c %" PRId64, text, size.fixed < 0 ? '-' : '+', imaxabs(size.fixed));
}

const char *shape_text(const Graph *graph, Shape shape) {
  return arena_format(graph->arena, "[%s%s%s]", shape.rank > 0 ? size_text(graph, shape.sizes[0]) : "",
                      shape.rank > 1 ? ", " : "", shape.rank > 1 ? size_text(graph, shape.sizes[1]) : "");
}

const char *axis_text(const Graph *graph, int axis) {
  Axis about = axis_in(graph->signature, axis);
  if (about.kind == AXIS_CHUNKS)
    return arena_format(graph->arena, "chunks(%s)", axis_text(graph, about.original));
  int copy = 0;
  for (int i = 0; (about.kind == AXIS_COPY || about.kind == AXIS_BAND) && i <= axis_index(axis); i++)
    copy += axis_in(graph->signature, i).kind == about.kind;
  if (!copy) return about.name;
  if (about.kind == AXIS_COPY) return arena_format(graph->arena, "%s#%d", about.name, copy);
  return arena_format(graph->arena, "%s(%s)#%d", is_past(about) ? "past" : "near", about.name, copy);
}

const char *axes_text(const Graph *graph, Axes axes) {
  const char *text = (const char *[]){"", "example", "hypothesis"}[axes.kind];
  for (int i = 0; i < axes.count; i++)
    text = arena_format(graph->arena, "%s%s%s", text, *text ? ", " : "", axis_text(graph, axes.list[i]));
  return arena_format(graph->arena, "(%s)", text);
}

static void print_attributes(FILE *out, const Graph *graph, const Node *node) {
  const Signature *signature = graph->signature;
  switch (op_info(node->op)->payload) {
  case PAYLOAD_NONE:
  case PAYLOAD_SHOWN:
  case PAYLOAD_AXIS:
  case PAYLOAD_USE: break;
  case PAYLOAD_WEIGHT: fprintf(out, " %s", signature->weights.items[node->weight].path); break;
  case PAYLOAD_PORT: fprintf(out, " %s", signature->ports.items[node->port].name); break;
  case PAYLOAD_NUMBER: fprintf(out, " %.9g", node->number); break;
  case PAYLOAD_SIZE: fprintf(out, " %s", size_text(graph, node->offset[0])); break;
  case PAYLOAD_OFFSET: fprintf(out, " from %s", size_text(graph, node->offset[0])); break;
  case PAYLOAD_BLOCK:
    fprintf(out, " at %s%s%s", shape_text(graph, matrix_shape(node->offset[0], node->offset[1])),
            node->is_transposed ? " transposed" : "", node->is_uneven ? " uneven" : "");
    break;
  case PAYLOAD_FRAMING: fprintf(out, " of %d by %d", framing_of(node).size, framing_of(node).hop); break;
  case PAYLOAD_CALL: fprintf(out, " %s", signature->foreigns.items[node->call].name); break;
  case PAYLOAD_OPERAND: fprintf(out, " for operand %d", node->operand); break;
  case PAYLOAD_GIVEN:
  case PAYLOAD_EXPORT: fprintf(out, " %d", node->payload); break;
  case PAYLOAD_TERM: fprintf(out, " %s", signature->losses.items[node->term].name); break;
  case PAYLOAD_STREAM: fprintf(out, " stream %d", node->stream); break;
  case PAYLOAD_DIMENSION: fputs(node->dimension ? " as a row" : " as a column", out); break;
  case PAYLOAD_DISTANCE: fprintf(out, " by %d", node->distance); break;
  }
  if (node->axis != NO_AXIS) fprintf(out, " along %s", axis_text(graph, node->axis));
}

void node_print(FILE *out, const Graph *graph, const Node *node) {
  fprintf(out, "%%%d: %s %s = %s", node->id, shape_text(graph, node->shape), axes_text(graph, node->axes),
          op_name(node->op));
  for (int i = 0; i < node->input_count; i++) fprintf(out, " %%%d", node->inputs[i]->id);
  print_attributes(out, graph, node);
  if (node->keeps_f32) fputs(" in f32", out);
  if (node->is_recomputed) fputs(" again", out);
  if (node->region) fprintf(out, " in region %d", node->region);
}

void graph_print(FILE *out, const Graph *graph) {
  const char *path = "";
  EACH(node, graph->nodes) {
    fputs("  ", out);
    node_print(out, graph, node);
    if (node->path && strcmp(node->path, path) != 0) {
      path = node->path;
      fprintf(out, "  # %s", path);
    }
    fputc('\n', out);
  }
  static const char *const names[SEQ_RESULT_COUNT] = {"error", "hit", "output", "log_total", "detail"};
  const Signature *signature = graph->signature;
  Nodes losses = losses_of(graph);
  EACH(loss, losses)
    if (signature->layer)
      fprintf(out, "  output %%%d\n", loss->id);
    else if (loss)
      fprintf(out, "  loss %%%d  # %s\n", loss->id, signature->losses.items[loss_index].name);
  for (int i = 0; i < graph->results.count - losses.count; i++)
    if (graph->results.items[i])
      fprintf(out, "  %s %%%d  # %s\n", names[i % SEQ_RESULT_COUNT], graph->results.items[i]->id,
              signature->ports.items[signature->input_count + (i / SEQ_RESULT_COUNT)].name);
}
