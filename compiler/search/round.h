// What a worker does with one round, and how the result is written down.
#pragma once

#include "search/pool.h"
#include "search/workers.h"

// Its context is the Pool. The result has the keys `outcome` and `trials`.
Job play_round;
// Takes such a result. False if it is not one.
bool read_result(const Pool *pool, json_t *result, Round *round);
json_t *describe_result(const Pool *pool, const Round *round);
