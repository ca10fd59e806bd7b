#include "player.h"

#include <math.h>

#define RAMP_SECONDS 0.02

Player player_new(Capture *first, double sample_rate) {
  return (Player){.playing = first, .ramp_length = (int)fmax(1, round(RAMP_SECONDS * sample_rate))};
}

static void retire(Player *player, Capture **capture) {
  if (!*capture) return;
  atomic_store(&(*capture)->is_retired, true);
  *capture = NULL;
  player->has_retired = true;
}

// If several come during one crossfade, only the last is heard.
void player_choose(Player *player, Capture *capture) {
  retire(player, &player->waiting);
  player->waiting = capture;
}

static void begin_crossfade(Player *player) {
  player->leaving = player->playing;
  player->playing = player->waiting;
  player->waiting = NULL;
  player->mix = (Ramp){0};
  ramp_aim(&player->mix, 1, player->ramp_length);
}

void player_restart(Player *player) {
  retire(player, &player->leaving);
  if (player->waiting) begin_crossfade(player);
  retire(player, &player->leaving);
  player->has_started = false;
}

// A capture at rest may give a constant other than 0, so the level rises from silence.
static void start(Player *player, Controls controls) {
  player_restart(player);
  player->gain = (Ramp){.target = controls.gain};
  player->level = (Ramp){0};
  player->has_started = true;
}

static void play(const Player *player, Capture *capture, float knob, const float *in, float *out,
                 size_t count) {
  ramp_aim(&capture->knob, knob, player->ramp_length);
  capture_process(capture, in, out, count);
}

static void process_block(Player *player, float knob, const float *in, float *out, size_t count) {
  float dry[CAPTURE_BLOCK], old[CAPTURE_BLOCK];
  for (size_t i = 0; i < count; i++) {
    float sample = in[i] * ramp_next(&player->gain);
    dry[i] = isfinite(sample) ? sample : 0; // one NaN would stay in an LSTM for good
  }
  play(player, player->playing, knob, dry, out, count);
  if (player->leaving) {
    play(player, player->leaving, knob, dry, old, count);
    for (size_t i = 0; i < count; i++) out[i] = old[i] + ramp_next(&player->mix) * (out[i] - old[i]);
    if (!player->mix.steps_left) retire(player, &player->leaving);
  }
  for (size_t i = 0; i < count; i++) out[i] *= ramp_next(&player->level);
}

void player_process(Player *player, Controls controls, const float *in, float *out, size_t count) {
  if (count && !player->has_started) start(player, controls);
  ramp_aim(&player->gain, controls.gain, player->ramp_length);
  ramp_aim(&player->level, controls.level, player->ramp_length);
  for (size_t done = 0, size = 0; done < count; done += size) {
    if (player->waiting && !player->leaving) begin_crossfade(player);
    // A block ends where a crossfade does, so that the host's block size does not change the sound.
    size = count - done < CAPTURE_BLOCK ? count - done : CAPTURE_BLOCK;
    if (player->leaving && size > (size_t)player->mix.steps_left) size = (size_t)player->mix.steps_left;
    process_block(player, controls.knob, in + done, out + done, size);
  }
}
