// The Language Server Protocol's messages, addresses and positions.
#pragma once

#include "base/source.h"

#include <jansson.h>

// False at the end of standard input, which must be unbuffered. `*message` is NULL if it is not JSON.
bool receive_message(Arena *arena, json_t **message);
// Whether another has begun to arrive.
bool message_is_waiting(void);
// Takes over the object, and adds the protocol's version to it.
void send_message(json_t *message);

// The address itself, if it is not a file's.
const char *path_of_uri(Arena *arena, const char *uri);
const char *uri_of_path(Arena *arena, const char *path);

// The protocol counts lines from 0, and columns in units of UTF-16.
int offset_of_position(const Source *source, const json_t *position);
json_t *range_of_span(Span span);
