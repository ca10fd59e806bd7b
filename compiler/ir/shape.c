#include "ir/shape.h"

#include <inttypes.h>

Size vocabulary_size(Arena *arena, int port) { return (Size){0, NEW(arena, SizeTerm, port, 1, NULL)}; }

static const SizeTerm *add_terms(Arena *arena, const SizeTerm *a, int64_t factor, const SizeTerm *b) {
  if (!b) return a;
  int port = a && a->port < b->port ? a->port : b->port;
  bool in_a = a && a->port == port, in_b = b->port == port;
  int64_t scale = (in_a ? a->scale : 0) + (in_b ? factor * b->scale : 0);
  const SizeTerm *rest = add_terms(arena, in_a ? a->next : a, factor, in_b ? b->next : b);
  return scale ? NEW(arena, SizeTerm, port, scale, rest) : rest;
}

Size size_plus(Arena *arena, Size a, int64_t factor, Size b) {
  return (Size){a.fixed + (factor * b.fixed), add_terms(arena, a.terms, factor, b.terms)};
}

bool size_equal(Size a, Size b) {
  const SizeTerm *left = a.terms, *right = b.terms;
  for (; left && right; left = left->next, right = right->next)
    if (left->port != right->port || left->scale != right->scale) return false;
  return !left && !right && a.fixed == b.fixed;
}

int count_terms(Size size) {
  int count = 0;
  for (const SizeTerm *term = size.terms; term; term = term->next) count++;
  return count;
}

int64_t size_magnitude(Size size) {
  int64_t largest = imaxabs(size.fixed);
  for (const SizeTerm *term = size.terms; term; term = term->next)
    if (imaxabs(term->scale) > largest) largest = imaxabs(term->scale);
  return largest;
}

int64_t size_given(Size size, const int32_t *vocabulary_sizes) {
  int64_t total = size.fixed;
  for (const SizeTerm *term = size.terms; term; term = term->next)
    total += term->scale * vocabulary_sizes[term->port];
  return total;
}

bool shape_equal(Shape a, Shape b) {
  return a.rank == b.rank && size_equal(a.sizes[0], b.sizes[0]) && size_equal(a.sizes[1], b.sizes[1]);
}

Size shape_length(Arena *arena, Shape shape) {
  int known = shape.sizes[0].terms ? 1 : 0;
  return size_plus(arena, fixed_size(0), shape.sizes[known].fixed, shape.sizes[1 - known]);
}

bool shape_same_length(Arena *arena, Shape a, Shape b) {
  if (!shape_has_length(a) || !shape_has_length(b)) return shape_equal(a, b);
  return size_equal(shape_length(arena, a), shape_length(arena, b));
}

bool divide_size(Arena *arena, Size size, int divisor, Size *part) {
  *part = fixed_size(size.fixed / divisor);
  for (const SizeTerm *term = size.terms; term; term = term->next)
    *part = size_plus(arena, *part, term->scale / divisor, vocabulary_size(arena, term->port));
  return size_equal(size, size_plus(arena, fixed_size(0), divisor, *part));
}
