// Checks a caller's options, and makes a search of them.
#pragma once

#include "library/call.h"

// The search points into `prefix`, which starts as {0} and is to be released after a failure too.
SeqCallStatus seq_request_take(const SeqLibrary *library, const SeqCallRequest *request, SeqSearch *search,
                               SeqBytes *prefix, SeqCallResult *failure);
