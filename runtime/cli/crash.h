// Turns a crash of a model that has C code into a message that says where to look.
#pragma once

#include "seq/model.h"

void blame_crashes_on_c_code(const SeqModel *model);
