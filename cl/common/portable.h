/* What lets a header compile both as C and as OpenCL C. */
#ifndef CLA_CL_PORTABLE_H
#define CLA_CL_PORTABLE_H

#if defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__)
typedef long Offset;
#define INLINE static inline __attribute__((always_inline))
#else
#include <stdbool.h>
#include <stdint.h>
typedef int64_t Offset;
#define INLINE static inline
#endif

INLINE int lesser(int a, int b) {
    return a < b ? a : b;
}

INLINE int greater(int a, int b) {
    return a > b ? a : b;
}

/* The indices from `begin` up to before `end`. */
typedef struct {
    int begin, end;
} Span;

INLINE Span span(int begin, int end) {
    const Span made = {begin, end};
    return made;
}

INLINE Span span_meet(Span a, Span b) {
    return span(greater(a.begin, b.begin), lesser(a.end, b.end));
}

INLINE bool span_any(Span s) {
    return s.begin < s.end;
}

/* Where a tensor lies in its buffer: its first element and its strides, all in elements. */
typedef struct {
    Offset start, batch, head, time, channel;
} View;

/* Rows of floats: the first element, and the elements from one row to the next. */
typedef struct {
    Offset start, pitch;
} Layout;

INLINE Offset view_at(View view, int batch, int head, int time) {
    return view.start + batch * view.batch + head * view.head + time * view.time;
}

#endif
