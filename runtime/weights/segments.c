#include "weights/segments.h"

#include "seq/sharing.h"

int32_t seq_first_sequence(const SeqModel *model) {
  for (int32_t port = 0; port < model->port_count; port++)
    if (seq_port_has_rows(&model->ports[port])) return port;
  return -1;
}

bool seq_outputs_are_sequences(const SeqModel *model) {
  for (int32_t port = model->input_count; port < model->port_count; port++)
    if (model->ports[port].axis < 0) return false;
  return true;
}

static bool check_horizon(SeqCut cut, const SeqModel *model, const SeqPort *output, SeqError *error) {
  int32_t columns = seq_column_count(output);
  if (seq_first_sequence(model) >= model->input_count)
    return seq_fail(error, SEQ_BAD_REQUEST, "--horizon needs an input that is a sequence, and %s has none",
                    model->name);
  for (const SeqPort *input = model->ports; output->axis >= 0 && input < model->ports + model->input_count;
       input++) {
    if (input->holds_horizon && seq_count_shared_columns(input, output))
      return seq_fail(error, SEQ_BAD_REQUEST,
                      "`%s` lies along `%s` and reads its column, so it would hold the answer; take away "
                      "that `along`, or that column",
                      input->name, output->name);
    if (input->axis == output->axis && !input->holds_horizon && cut.horizon != cut.segment)
      return seq_fail(
          error, SEQ_BAD_REQUEST,
          "`%s` lies along `%s`, so --horizon must equal --segment; without `along` it may have any length, "
          "and an input that is declared `along %s` holds the horizon's rows",
          output->name, input->name, output->name);
  }
  if (output->kind != SEQ_PORT_VECTOR ||
      (output->width % cut.horizon == 0 && (columns == 1 || output->width / cut.horizon == columns)))
    return true;
  return seq_fail(error, SEQ_BAD_REQUEST,
                  "`%s` has %d numbers, which is not --horizon %d rows of its column%s", output->name,
                  output->width, cut.horizon, columns == 1 ? "" : "s");
}

// Another horizon would deal a vector's numbers out to other rows.
static bool check_as_trained(SeqCut cut, SeqCut trained, const SeqPort *output, SeqError *error) {
  return output->kind != SEQ_PORT_VECTOR || !trained.horizon || trained.horizon == cut.horizon ||
         seq_fail(error, SEQ_BAD_REQUEST, "`%s` was trained to hold --horizon %d, and cannot hold %d",
                  output->name, trained.horizon, cut.horizon);
}

bool seq_cut_check(SeqCut cut, SeqCut trained, const SeqModel *model, SeqError *error) {
  if (!cut.segment)
    return !(cut.stride || cut.horizon) ||
           seq_fail(error, SEQ_BAD_REQUEST, "--%s needs --segment", cut.horizon ? "horizon" : "stride");
  if (seq_is_continuous(model))
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "--segment needs separate sequences; a stream is cut by --window");
  for (int32_t port = 0; model->port_count > 1 && port < model->port_count; port++)
    if (model->ports[port].kind == SEQ_PORT_PIECES)
      return seq_fail(error, SEQ_BAD_REQUEST,
                      "--segment cuts all ports alike, and cannot know where in `%s` its `pieces` fall",
                      model->ports[port].name);
  if (seq_first_sequence(model) < 0)
    return seq_fail(error, SEQ_BAD_REQUEST, "--segment needs a sequence to cut, and %s has none",
                    model->name);
  for (const SeqPort *output = model->ports + model->input_count; output < model->ports + model->port_count;
       output++) {
    if (output->form == SEQ_FORM_CTC)
      return seq_fail(
          error, SEQ_BAD_REQUEST,
          "--segment cuts all ports alike, and with `ctc` nothing says where the tokens of `%s` fall",
          output->name);
    if (cut.horizon &&
        !(check_horizon(cut, model, output, error) && check_as_trained(cut, trained, output, error)))
      return false;
  }
  return true;
}

void seq_cut_lay_out(SeqCut cut, const SeqModel *model, SeqPort *ports, bool has_value_a_row) {
  int32_t axis = -1;
  for (int32_t index = 0; cut.segment && index < model->port_count; index++) {
    SeqPort *port = &ports[index];
    bool is_forecast = cut.horizon && index >= model->input_count;
    if (port->is_nested || (port->axis < 0 && !has_value_a_row && !is_forecast)) continue;
    if (port->kind == SEQ_PORT_VECTOR && is_forecast) port->width /= cut.horizon;
    if (port->axis < 0) port->kind = port->kind == SEQ_PORT_VECTOR ? SEQ_PORT_SERIES : SEQ_PORT_LABELS;
    port->axis = axis = axis < 0 ? index : axis;
  }
}

// Rows that are left over at the end make a shorter segment, so that none is lost. A forecast needs its whole
// past, so there the last one is moved back instead, where there is no future to be had for any.
bool seq_cut_segment(SeqCut cut, int64_t number, SeqRowsSoFar rows, SeqSpan *segment) {
  int64_t first = number * cut.stride, ahead = rows.has_output ? cut.horizon : 0;
  *segment = (SeqSpan){first, cut.segment};
  if (first + cut.segment + ahead <= rows.count) return true;
  if (!rows.is_whole || ahead || (number > 0 && first - cut.stride + cut.segment >= rows.count)) return false;
  if (cut.horizon) first = rows.count > cut.segment ? rows.count - cut.segment : 0;
  *segment = (SeqSpan){first, rows.count - first};
  return segment->count > 0 || number == 0;
}

// A port that is no sequence takes the last of its rows, unless it is a vector that holds a whole horizon.
SeqSpan seq_cut_bytes(SeqCut cut, const SeqModel *model, const SeqModel *row_model, int32_t port,
                      SeqSpan segment) {
  const SeqPort *own = &model->ports[port], *by_row = &row_model->ports[port];
  int64_t row_bytes = seq_position_bytes(by_row);
  if (by_row->axis < 0) return (SeqSpan){0, row_bytes};
  if (cut.horizon && (port >= model->input_count || own->holds_horizon))
    segment = (SeqSpan){segment.first + segment.count, cut.horizon};
  int64_t count = own->axis < 0 ? seq_position_bytes(own) : segment.count * row_bytes;
  return (SeqSpan){((segment.first + segment.count) * row_bytes) - count, count};
}

SeqCut seq_cut_choose(SeqCutRequest request, SeqCut trained) {
  if (request.is_whole) return (SeqCut){0};
  SeqCut given = request.given, other = trained.segment ? trained : request.fallback;
  return (SeqCut){given.segment ? given.segment : other.segment, given.stride ? given.stride : other.stride,
                  given.horizon ? given.horizon : other.horizon};
}
