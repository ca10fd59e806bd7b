#include "cli/notices.h"

#include "seq/embedded.h"
#include "weights/sentencepiece.h"

#include <stdio.h>

EMBED_FILE(executable_notice, NOTICES_FOLDER "/executable.txt");
EMBED_FILE(pieces_notice, NOTICES_FOLDER "/pieces.txt");

void print_notices(void) {
  fputs(executable_notice, stdout);
  if (seq_pieces_learn) fputs(pieces_notice, stdout);
}
