// Keeps the capture's path in the host's sessions and presets. The host keeps the controls itself.
#include "pedal.h"

#include <lv2/core/lv2_util.h>
#include <stdlib.h>
#include <string.h>

static void free_path(const LV2_Feature *const *features, char *path) {
  const LV2_State_Free_Path *host = lv2_features_data(features, LV2_STATE__freePath);
  if (host)
    host->free_path(host->handle, path);
  else
    free(path);
}

// The host may call this while the sound runs.
static LV2_State_Status save(LV2_Handle handle, LV2_State_Store_Function store, LV2_State_Handle state,
                             uint32_t flags, const LV2_Feature *const *features) {
  (void)flags;
  Pedal *pedal = handle;
  const LV2_State_Map_Path *map = lv2_features_data(features, LV2_STATE__mapPath);
  if (!map) return LV2_STATE_ERR_NO_FEATURE;

  pthread_mutex_lock(&pedal->lock);
  const Capture *chosen = atomic_load(&pedal->chosen);
  char *path = *chosen->path ? map->abstract_path(map->handle, chosen->path) : NULL;
  pthread_mutex_unlock(&pedal->lock);
  if (!path) return LV2_STATE_SUCCESS;

  LV2_State_Status status = store(state, pedal->uris.capture, path, strlen(path) + 1, pedal->uris.path,
                                  LV2_STATE_IS_POD | LV2_STATE_IS_PORTABLE);
  free_path(features, path);
  return status;
}

static LV2_State_Status restore_capture(Pedal *pedal, const char *path) {
  Capture *capture = prepare_capture(pedal, path);
  LV2_State_Status status = capture ? LV2_STATE_SUCCESS : LV2_STATE_ERR_UNKNOWN;
  // A session that is opened while its capture is away plays dry, and must not lose the path when it is
  // saved.
  const Capture *old = atomic_load(&pedal->chosen);
  if (!capture && !old->model && (capture = capture_new(path))) add_capture(pedal, capture);
  if (capture) choose_capture(pedal, capture);
  return status;
}

// The host calls nothing else meanwhile, so this may both load the capture and hand it to the player.
static LV2_State_Status restore(LV2_Handle handle, LV2_State_Retrieve_Function retrieve,
                                LV2_State_Handle state, uint32_t flags, const LV2_Feature *const *features) {
  Pedal *pedal = handle;
  size_t size = 0;
  uint32_t type = 0;
  const char *stored = retrieve(state, pedal->uris.capture, &size, &type, &flags);
  if (!stored) return restore_capture(pedal, "");
  if (type != pedal->uris.path) return LV2_STATE_ERR_BAD_TYPE;
  const LV2_State_Map_Path *map = lv2_features_data(features, LV2_STATE__mapPath);
  if (!map) return LV2_STATE_ERR_NO_FEATURE;

  char *path = map->absolute_path(map->handle, stored);
  if (!path) return LV2_STATE_ERR_UNKNOWN;
  LV2_State_Status status = restore_capture(pedal, path);
  free_path(features, path);
  return status;
}

const LV2_State_Interface state_interface = {save, restore};
