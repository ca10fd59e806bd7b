#include "cli/report.h"

#include "cli/decoding.h"
#include "cli/print.h"
#include "common/replacement.h"
#include "report/report.h"
#include "seq/keys.h"
#include "train/series.h"

#include <unistd.h>

typedef struct {
  const char *path; // "-" for standard output
  bool is_json;
} Destination;

static bool choose_destination(const Options *options, Destination *to, SeqError *error) {
  const char *path = options->output.origin ? options->output.text
                     : options->json.origin ? "-"
                                            : "report.html";
  const char *dot = strrchr(path, '.');
  SeqText suffix = seq_text(dot && !strchr(dot, '/') ? dot + 1 : "");
  bool is_page = seq_text_is_name(suffix, "html") || seq_text_is_name(suffix, "htm");
  *to = (Destination){path, options->json.origin || seq_text_is_name(suffix, "json")};
  if (suffix.length && !(to->is_json ? seq_text_is_name(suffix, "json") : is_page))
    return seq_fail(error, SEQ_BAD_REQUEST, "cannot write %s: the report is .html, or with --json, .json",
                    path);
  return !strcmp(path, "-") ||
         check_output(path, SEQ_FILE_REPORT,
                      (const OptionValue *[]){&options->data, &options->weights, &options->log, NULL}, error);
}

static bool check_request(const Options *options, SeqError *error) {
  if (options->count.origin && options->data.origin == BY_FLAG)
    return seq_fail(error, SEQ_BAD_REQUEST,
                    "--count draws samples instead of reading --data; give one of them");
  if (!options->count.origin && options->data.origin != BY_FLAG && isatty(STDIN_FILENO))
    return seq_fail(error, SEQ_BAD_REQUEST, "the report needs --data FILE%s",
                    seq_has_input(options->model) ? "" : ", or --count N to draw samples");
  return check_count(options, error) && require_weights(options, error);
}

static json_t *file_name(const OptionValue *file) {
  if (!file->origin) return NULL;
  const char *slash = strrchr(file->text, '/');
  return json_string(slash ? slash + 1 : seq_file_name(file->text));
}

static json_t *describe_port(const SeqModel *model, int32_t index) {
  const SeqPort *port = &model->ports[index];
  json_t *columns = json_array();
  for (int32_t i = 0; i < seq_column_count(port); i++)
    json_array_append_new(columns, json_string(seq_column_name(port, i)));
  json_t *levels = port->level_count ? json_array() : NULL;
  for (int32_t i = 0; i < port->level_count; i++) json_array_append_new(levels, json_real(port->levels[i]));
  const char *form = (const char *[]){
      [SEQ_FORM_CRF] = "crf", [SEQ_FORM_CTC] = "ctc", [SEQ_FORM_QUANTILES] = "quantiles"}[port->form];
  // clang-format off
  return json_pack("{ss sb ss sb so so so* ss* so*}",
      "name", port->name,
      "holds_horizon", port->holds_horizon,
      "kind", seq_port_kind_name(port->kind),
      "generated", seq_port_is_generated(model, index),
      "axis", port->axis < 0 ? json_null() : json_integer(port->axis),
      "columns", columns,
      "within", port->is_nested ? json_integer(port->parent) : NULL,
      "form", form,
      "levels", levels);
  // clang-format on
}

static bool add_heading(json_t *report, const Options *options, const SeqSubject *subject, SeqError *error) {
  const SeqModel *model = options->model;
  json_t *ports = json_array();
  for (int32_t i = 0; i < model->port_count; i++) json_array_append_new(ports, describe_port(model, i));
  // clang-format off
  json_t *heading = json_pack("{ss sI so si si sb so? so? sb}",
      "model", model->name,
      "parameters", (json_int_t)subject->parameter_count,
      "ports", ports,
      "input_count", model->input_count,
      "horizon", subject->horizon,
      "carries_predictions", seq_predicts_in_parts(model),
      "weights_file", file_name(&options->weights),
      "data_file", options->count.origin ? NULL : file_name(&options->data),
      "has_gradients", model->precision != SEQ_INT8);
  // clang-format on
  return json_object_update_new(report, heading) == 0 || seq_out_of_memory(error);
}

static bool compile_report(json_t *report, const Options *options, const SeqInstance *instance,
                           SeqError *error) {
  SeqCut cut = prediction_cut(options, instance->vocabularies);
  SeqSubject subject = {instance->shards,
                        instance->vocabularies,
                        chosen_search(options, instance->vocabularies),
                        seq_seed_key(options->seed.whole, SEQ_KEY_SAMPLES),
                        seq_instance_parameter_count(instance),
                        .horizon = cut.horizon ? cut.horizon : instance->vocabularies->cut.horizon};
  SeqSurvey survey = {&subject, options->examples.count, .batch_size = options->batch.count};
  SeqSource source = data_source(options, &options->data, cut);
  bool ok = check_latest(options, instance->vocabularies, error) &&
            add_heading(report, options, &subject, error) &&
            (!options->log.origin || seq_report_curves(report, options->log.text, instance->weights,
                                                       options->weights.text, print_warning, error)) &&
            (options->count.origin ? seq_survey_samples(&survey, options->count.count, error)
                                   : seq_survey_data(&survey, source, error)) &&
            seq_report_details(report, &survey, error) && seq_report_classes(report, &survey, error) &&
            seq_report_saturation(report, &survey, error) && seq_report_gradients(report, &survey, error) &&
            seq_report_tensors(report, instance->weights, error);
  seq_survey_release(&survey);
  return ok;
}

static bool print_report(FILE *stream, const json_t *report, bool as_json, SeqError *error) {
  return (as_json ? seq_print_report_data(stream, report) : seq_print_report_page(stream, report)) ||
         seq_out_of_memory(error);
}

static bool save_report(const Host *host, const json_t *report, Destination to, SeqError *error) {
  if (!strcmp(to.path, "-")) return print_report(host->results, report, to.is_json, error);
  SeqReplacement file;
  if (!seq_replacement_begin(&file, to.path, error)) return false;
  if (!print_report(file.stream, report, to.is_json, error)) {
    seq_replacement_abandon(&file);
    return false;
  }
  if (!seq_replacement_commit(&file, error)) return false;
  print_note("Wrote %s", to.path);
  return true;
}

bool write_report(const Options *options, SeqError *error) {
  Destination to;
  SeqInstance instance = {0};
  json_t *report = json_object();
  bool ok = check_request(options, error) && choose_destination(options, &to, error) &&
            instance_load(&instance, options, error) && compile_report(report, options, &instance, error) &&
            save_report(options->host, report, to, error);
  json_decref(report);
  instance_unload(&instance, options);
  return ok;
}
