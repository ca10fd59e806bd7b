// `bench --profile`: where an update's time goes.
#pragma once

#include "train/updater.h"

#include <jansson.h>

typedef struct Profile Profile;

// Times the kernels of all shards until it is freed. NULL when memory runs out.
Profile *profile_new(SeqShards *shards);
void profile_free(Profile *profile);

void profile_add(Profile *profile, const SeqUpdate *update);

// Prints `figures` as print_figures does, and the profile after them or, in JSON, among them.
bool profile_print(const Profile *profile, json_t *figures, bool as_json, SeqError *error);
