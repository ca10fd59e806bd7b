// What a library may use of the C library, on a system whose own headers are not at hand. It stands in for
// math.h, stdlib.h and string.h, and has only what all of them export under its standard name.
#ifndef SEQ_LIBC_H
#define SEQ_LIBC_H

#include <stddef.h>

void *malloc(size_t bytes), *calloc(size_t count, size_t bytes), *realloc(void *block, size_t bytes);
void free(void *block);
void qsort(void *items, size_t count, size_t bytes, int (*compare)(const void *, const void *));
int abs(int x);

void *memcpy(void *restrict to, const void *restrict from, size_t bytes);
void *memmove(void *to, const void *from, size_t bytes), *memset(void *to, int byte, size_t bytes);
void *memchr(const void *within, int byte, size_t bytes);
int memcmp(const void *a, const void *b, size_t bytes), strcmp(const char *a, const char *b);
int strncmp(const char *a, const char *b, size_t most);
char *strchr(const char *text, int byte);
size_t strlen(const char *text);

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define M_E 2.71828182845904523536
#define M_LN2 0.693147180559945309417
#define M_PI 3.14159265358979323846
#define M_SQRT2 1.41421356237309504880
#define isfinite(x) __builtin_isfinite(x)
#define isinf(x) __builtin_isinf(x)
#define isnan(x) __builtin_isnan(x)
#define signbit(x) __builtin_signbit(x)

// clang-format off
#define SEQ_OF_ONE(name) double name(double); float name##f(float);
#define SEQ_OF_TWO(name) double name(double, double); float name##f(float, float);
SEQ_OF_ONE(fabs) SEQ_OF_ONE(floor) SEQ_OF_ONE(ceil) SEQ_OF_ONE(trunc) SEQ_OF_ONE(round) SEQ_OF_ONE(rint)
SEQ_OF_ONE(sqrt) SEQ_OF_ONE(cbrt) SEQ_OF_ONE(erf) SEQ_OF_ONE(erfc) SEQ_OF_ONE(lgamma) SEQ_OF_ONE(tgamma)
SEQ_OF_ONE(exp) SEQ_OF_ONE(exp2) SEQ_OF_ONE(expm1) SEQ_OF_ONE(log) SEQ_OF_ONE(log2) SEQ_OF_ONE(log10) SEQ_OF_ONE(log1p)
SEQ_OF_ONE(sin) SEQ_OF_ONE(cos) SEQ_OF_ONE(tan) SEQ_OF_ONE(asin) SEQ_OF_ONE(acos) SEQ_OF_ONE(atan)
SEQ_OF_ONE(sinh) SEQ_OF_ONE(cosh) SEQ_OF_ONE(tanh) SEQ_OF_ONE(asinh) SEQ_OF_ONE(acosh) SEQ_OF_ONE(atanh)
SEQ_OF_TWO(fmin) SEQ_OF_TWO(fmax) SEQ_OF_TWO(fmod) SEQ_OF_TWO(pow) SEQ_OF_TWO(atan2) SEQ_OF_TWO(copysign) SEQ_OF_TWO(nextafter)
#undef SEQ_OF_ONE
#undef SEQ_OF_TWO
// clang-format on

#endif
