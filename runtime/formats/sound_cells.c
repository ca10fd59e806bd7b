#include "formats/sound_cells.h"

#include "formats/sound.h"
#include "formats/sound_file.h"

#include <stdlib.h>

struct SeqNamedSound {
  SeqSound *sound; // it stays open to its example's end, as messages may name it
  SeqLine place;   // of its name, without the text
};

// Empty unless the cell names a sound.
static SeqText name_in(const SeqCell *cell) {
  if (cell->sound_path) return seq_text(cell->sound_path);
  if (!cell->line || cell->numbers || cell->parts || cell->is_position ||
      (cell->json && !json_is_string(cell->json)))
    return seq_text("");
  SeqText name = seq_text_trim(cell->json ? seq_text(json_string_value(cell->json)) : cell->text);
  return seq_names_sound(name) ? name : seq_text("");
}

// With its slash. A pipe lies in no folder, so its names are relative to the working one.
static SeqText folder_of(const char *table) {
  const char *slash = strrchr(table, '/');
  SeqText folder = {table, slash ? (size_t)(slash + 1 - table) : 0};
  static const char *const pipes[] = {"/dev/", "/dev/fd/", "/proc/self/fd/"};
  for (size_t i = 0; i < sizeof pipes / sizeof *pipes; i++)
    if (seq_text_equal(folder, seq_text(pipes[i]))) folder.length = 0;
  return folder;
}

// Gives an error the row that named the sound, unless it has a place.
static bool blame(const SeqNamedSound *named, SeqError *error) {
  if (*error->place || named->place.number == 0) return false;
  SeqError cause = *error;
  seq_line_error(error, &named->place, NULL, "%s", cause.message);
  error->status = cause.status;
  return false;
}

static bool open_named(SeqNamedSound *named, SeqParser *parser, int32_t port, const SeqCell *cell,
                       SeqError *error) {
  SeqText name = name_in(cell);
  SeqText folder = cell->sound_path || *name.start == '/' ? seq_text("") : folder_of(cell->line->file);
  SeqBytes path = {0};
  named->place = (SeqLine){.file = cell->line->file, .number = cell->line->number};
  bool ok = (seq_bytes_append(&path, folder.start, folder.length) &&
             seq_bytes_append(&path, name.start, name.length) && seq_bytes_append(&path, "", 1)) ||
            seq_out_of_memory(error);
  ok = ok && ((named->sound = seq_sound_open(parser, port, path.data, false, error)) || blame(named, error));
  seq_bytes_release(&path);
  return ok;
}

static bool open_all(SeqSoundCells *sounds, SeqParser *parser, const SeqCell *cells, SeqError *error) {
  const SeqModel *model = parser->model;
  int32_t count = seq_count_wanted(parser);
  for (int32_t port = 0; port < count; port++) {
    if (model->ports[port].kind != SEQ_PORT_SERIES || name_in(&cells[port]).length == 0) continue;
    if (!sounds->named && !(sounds->named = calloc((size_t)count, sizeof *sounds->named)))
      return seq_out_of_memory(error);
    sounds->count = count;
    if (!open_named(&sounds->named[port], parser, port, &cells[port], error)) return false;
  }
  return true;
}

static void close_all(SeqSoundCells *sounds) {
  for (int32_t port = 0; port < sounds->count; port++) {
    seq_sound_close(sounds->named[port].sound);
    sounds->named[port].sound = NULL;
  }
}

static bool read_parts(SeqSoundCells *sounds, SeqCell *cells, SeqError *error) {
  sounds->is_midway = false;
  for (int32_t port = 0; port < sounds->count; port++) {
    const SeqNamedSound *named = &sounds->named[port];
    SeqRead read = named->sound ? seq_sound_next(named->sound, &cells[port], error) : SEQ_READ_END;
    if (read == SEQ_READ_FAILED) return blame(named, error);
    sounds->is_midway |= read == SEQ_READ_PART;
  }
  return true;
}

SeqRead seq_sound_cells_next(SeqSoundCells *sounds, SeqParser *parser, bool wait, SeqCell *cells,
                             SeqError *error) {
  if (!sounds->is_midway) {
    if (sounds->read != SEQ_READ_PART) close_all(sounds);
    SeqRead read = parser->format->next(parser, wait, cells, error);
    if (read != SEQ_READ_ONE && read != SEQ_READ_PART) return read;
    sounds->read = read;
    if (!open_all(sounds, parser, cells, error)) return SEQ_READ_FAILED;
  }
  if (!read_parts(sounds, cells, error)) return SEQ_READ_FAILED;
  return sounds->is_midway ? SEQ_READ_PART : sounds->read;
}

void seq_sound_cells_release(SeqSoundCells *sounds) {
  close_all(sounds);
  free(sounds->named);
}
