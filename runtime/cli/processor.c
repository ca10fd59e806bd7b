#include "cli/processor.h"

#include "core/amx.h"
#include "seq/instructions.h"

#define HAS __builtin_cpu_supports

static int find_instructions(void) {
  return (HAS("ssse3") ? SEQ_SSSE3 : 0) | (HAS("sse4.2") ? SEQ_SSE4_2 : 0) | (HAS("avx") ? SEQ_AVX : 0) |
         (HAS("avx2") && HAS("fma") ? SEQ_AVX2 : 0) |
         (HAS("avx512vl") && HAS("avx512bw") && HAS("avx512dq") ? SEQ_AVX512 : 0) |
         (HAS("avxvnni") ? SEQ_AVX_VNNI : 0) | (HAS("avx512vnni") ? SEQ_AVX512_VNNI : 0) |
         (HAS("avx512bf16") ? SEQ_AVX512_BF16 : 0);
}

bool check_processor(const SeqModel *model, SeqError *error) {
  int missing = model->instructions & ~SEQ_AMX & ~find_instructions();
  if (missing & SEQ_AVX512_BF16)
    return seq_fail(error, SEQ_BAD_FILE,
                    "%s was built with --precision bf16, but this processor lacks the AVX512_BF16 "
                    "instructions; build it again without that flag, and the same weights will serve",
                    model->name);
  if (missing)
    return seq_fail(error, SEQ_BAD_FILE,
                    "%s was built for %s, but this processor lacks the %s instructions; " BUILD_IT_HERE,
                    model->name, model->cpu, seq_instructions_name(missing));
  return !(model->instructions & SEQ_AMX) || seq_claim_amx() ||
         seq_fail(error, SEQ_BAD_FILE,
                  "%s was built for Intel's AMX instructions, which this processor or kernel lacks; build it "
                  "again with --cpu cooperlake, and the same weights will serve",
                  model->name);
}
