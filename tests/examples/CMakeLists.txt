seq_add_suite(examples SOURCES documents.c learning.c pronounce.c reproduce.c)
