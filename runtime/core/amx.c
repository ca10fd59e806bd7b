#include "core/amx.h"

#include <asm/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { TILE_DATA_FEATURE = 18 }; // its bit in XCR0

bool seq_claim_amx(void) { return syscall(SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, TILE_DATA_FEATURE) == 0; }
