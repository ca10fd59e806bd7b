seq_add_suite(examples SOURCES learning.c pronounce.c)
