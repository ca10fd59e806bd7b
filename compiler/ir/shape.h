// Shapes. A size is known at compile time, apart from the vocabulary sizes in it.
#pragma once

#include "base/arena.h"

#include <stdint.h>

// scale * (the size of a port's vocabulary). A list is sorted by port, and no scale is 0.
typedef struct SizeTerm {
  int port;
  int64_t scale;
  const struct SizeTerm *next;
} SizeTerm;

typedef struct {
  int64_t fixed;
  const SizeTerm *terms;
} Size;

static inline Size fixed_size(int64_t count) { return (Size){count, NULL}; }
static inline bool size_is(Size size, int64_t count) { return !size.terms && size.fixed == count; }
Size vocabulary_size(Arena *arena, int port);
// a + factor * b
Size size_plus(Arena *arena, Size a, int64_t factor, Size b);
// False if it is no multiple.
bool divide_size(Arena *arena, Size size, int divisor, Size *part);
bool size_equal(Size a, Size b);
int count_terms(Size size);
// The largest of its numbers, without their signs.
int64_t size_magnitude(Size size);
int64_t size_given(Size size, const int32_t *vocabulary_sizes);

// Sizes past the rank are 1. In memory a matrix is row-major, with nothing between its rows.
typedef struct {
  int rank;
  Size sizes[2];
} Shape;

#define NUMBER_SHAPE ((Shape){0, {{1, NULL}, {1, NULL}}})
static inline Shape vector_shape(Size length) { return (Shape){1, {length, {1, NULL}}}; }
static inline Shape matrix_shape(Size rows, Size columns) { return (Shape){2, {rows, columns}}; }

bool shape_equal(Shape a, Shape b);
// Whether it holds exactly one number, whatever its rank.
static inline bool shape_is_single(Shape shape) {
  return size_is(shape.sizes[0], 1) && size_is(shape.sizes[1], 1);
}
// Whether the count of its numbers is a Size, which it is not if both sizes depend on a vocabulary.
static inline bool shape_has_length(Shape shape) { return !shape.sizes[0].terms || !shape.sizes[1].terms; }
Size shape_length(Arena *arena, Shape shape);
bool shape_same_length(Arena *arena, Shape a, Shape b);
