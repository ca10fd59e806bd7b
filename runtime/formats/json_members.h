// The members of a JSON object whose text Jansson may refuse.
#pragma once

#include "formats/format.h"

// Whether the text begins an object with a key that one of the ports reads.
bool seq_json_has_port_key(const SeqParser *parser, SeqText text);
