seq_add_suite(examples COST 100 SOURCES claims.c documents.c learning.c mixers.c pronounce.c reproduce.c tasks.c transformers.c)
