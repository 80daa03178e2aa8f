/* The functions of mma.h in plain OpenCL C, after the fragment layouts of the PTX manual, so that
 * the tensor-core kernels can be tested on any device. Lanes talk through local memory, so all
 * items of a group must make the same calls. */
#ifndef CLA_CL_MMA_EMULATED_H
#define CLA_CL_MMA_EMULATED_H

#include "cl/common/dtype.h"

INLINE int lane(void) {
    return item_index() % 32;
}

#if EMULATED

#define MAILBOX_WORDS 6
#define MOST_COPIES 32 /* With more under way, the oldest lands early, as it may on a GPU. */

typedef struct {
    local uint4 *to;
    uint words[4];
    int batch; /* The number of commits before it. */
} Copy;

/* One lane's view of its warp. */
typedef struct {
    local uint *mailboxes; /* One for each lane. */
    int started, landed;   /* Counts of this lane's copies, which `copies` holds as a ring. */
    int commits;
    Copy copies[MOST_COPIES];
} WarpState;

typedef WarpState *Warp;

#define START_WARP(warp)                                                                           \
    local uint group_mailboxes[GROUP_SIZE * MAILBOX_WORDS];                                        \
    WarpState warp_state;                                                                          \
    const Warp warp = &warp_state;                                                                 \
    warp->mailboxes = group_mailboxes + item_index() / 32 * 32 * MAILBOX_WORDS;                    \
    warp->started = warp->landed = warp->commits = 0

/* A warp that skips the statement must still meet the others at its barriers. So it runs the
 * statement, and then takes back the effect. */
#define IF_WARP(condition, changed, statement)                                                     \
    do {                                                                                           \
        const bool is_taken = (condition);                                                         \
        const __typeof__(changed) unchanged = (changed);                                           \
        statement;                                                                                 \
        if (!is_taken)                                                                             \
            (changed) = unchanged;                                                                 \
    } while (false)

INLINE void land_oldest_copy(Warp warp) {
    const Copy *copy = &warp->copies[warp->landed++ % MOST_COPIES];
    *copy->to = vload4(0, copy->words);
}

/* Until its wait, a copy's target holds neither the old data nor the new, but NaN. */
INLINE void start_copy(Warp warp, local uint4 *to, global const void *from, bool inside) {
    if (warp->started - warp->landed == MOST_COPIES)
        land_oldest_copy(warp);
    Copy *copy = &warp->copies[warp->started++ % MOST_COPIES];
    copy->to = to;
    copy->batch = warp->commits;
    vstore4(inside ? *(global const uint4 *)from : (uint4)0, 0, copy->words);
    *to = ~0U;
}

INLINE void commit_copies(Warp warp) {
    warp->commits++;
}

INLINE void wait_for_copies(Warp warp, int pending) {
    while (warp->landed < warp->started &&
           warp->copies[warp->landed % MOST_COPIES].batch < warp->commits - pending)
        land_oldest_copy(warp);
}

INLINE local uint *mailbox(Warp warp, int owner) {
    return warp->mailboxes + owner * MAILBOX_WORDS;
}

INLINE void post(Warp warp, uint4 words) {
    local_barrier(); /* The last mail has been read. */
    vstore4(words, 0, mailbox(warp, lane()));
    local_barrier();
}

INLINE uint4 load_matrices(Warp warp, local const uint4 *row, bool transposed) {
    const int g = lane() / 4, t = lane() % 4, shift = g % 2 * 16;
    post(warp, *row);
    uint words[4];
    for (int m = 0; m < 4; m++)
        words[m] = transposed ? (mailbox(warp, 8 * m + 2 * t)[g / 2] >> shift & 0xffffU) |
                                    mailbox(warp, 8 * m + 2 * t + 1)[g / 2] >> shift << 16
                              : mailbox(warp, 8 * m + g)[t];
    return vload4(0, words);
}

/* Lays the fragments out in the warp's mailboxes as vectors of eight words: A's 16 rows, and then
 * B's 8 columns. A simulator takes about as long for a vector as for a word. */
INLINE void post_matrices(Warp warp, uint4 a, uint2 b) {
    local uint *own = warp->mailboxes + lane() / 4 * 8 + lane() % 4;
    local_barrier();
    own[0] = a.x, own[4] = a.z;
    own[8 * 8] = a.y, own[8 * 8 + 4] = a.w;
    own[16 * 8] = b.x, own[16 * 8 + 4] = b.y;
    local_barrier();
}

/* Adds this lane's part of the product of A and B to `sums`. */
#define ADD_PRODUCT(warp, sums, a, b, dot)                                                         \
    post_matrices(warp, a, b);                                                                     \
    const uint8 upper = vload8(lane() / 4, warp->mailboxes);                                       \
    const uint8 lower = vload8(lane() / 4 + 8, warp->mailboxes);                                   \
    const uint8 left = vload8(16 + lane() % 4 * 2, warp->mailboxes);                               \
    const uint8 right = vload8(17 + lane() % 4 * 2, warp->mailboxes);                              \
    sums.x += dot(upper, left);                                                                    \
    sums.y += dot(upper, right);                                                                   \
    sums.z += dot(lower, left);                                                                    \
    sums.w += dot(lower, right)

INLINE float dot_of_elements(uint8 a, uint8 b) {
#if DTYPE == F32
    const float8 products = as_float8(a & 0xffffe000U) * as_float8(b & 0xffffe000U);
    return FOLD_8(products, PLUS);
#else
    const ushort16 x = as_ushort16(a), y = as_ushort16(b);
    const float16 products = WIDEN(16, x) * WIDEN(16, y);
    return FOLD_16(products, PLUS);
#endif
}

#define BYTE_PRODUCTS(as_bytes, a, b) (convert_int16(as_bytes(a)) * convert_int16(as_char16(b)))

INLINE int dot_of_mixed_bytes(uint8 a, uint8 b) {
    const int16 sums =
        BYTE_PRODUCTS(as_uchar16, a.lo, b.lo) + BYTE_PRODUCTS(as_uchar16, a.hi, b.hi);
    return FOLD_16(sums, PLUS);
}

INLINE int dot_of_signed_bytes(uint8 a, uint8 b) {
    const int16 sums = BYTE_PRODUCTS(as_char16, a.lo, b.lo) + BYTE_PRODUCTS(as_char16, a.hi, b.hi);
    return FOLD_16(sums, PLUS);
}

INLINE float4 mma(Warp warp, float4 sums, uint4 a, uint2 b) {
    ADD_PRODUCT(warp, sums, a, b, dot_of_elements);
    return sums;
}

INLINE int4 mma_bytes(Warp warp, int4 sums, uint4 a, uint2 b) {
    ADD_PRODUCT(warp, sums, a, b, dot_of_mixed_bytes);
    return sums;
}

INLINE int4 mma_signed_bytes(Warp warp, int4 sums, uint4 a, uint2 b) {
    ADD_PRODUCT(warp, sums, a, b, dot_of_signed_bytes);
    return sums;
}

INLINE float warp_shuffle(Warp warp, float value, int source) {
    post(warp, (uint4)as_uint(value));
    return as_float(*mailbox(warp, source & 31));
}

INLINE float warp_swap(Warp warp, float value, int bits) {
    return warp_shuffle(warp, value, lane() ^ bits);
}

INLINE void warp_barrier(void) {
    local_barrier();
}

INLINE bool warp_any(Warp warp, bool condition) {
    uint any = 0;
    post(warp, (uint4)(uint)condition);
    ROLLED
    for (int other = 0; other < 32; other++)
        any |= *mailbox(warp, other);
    return any;
}

#if DTYPE != F32
INLINE uint narrow_pair(float2 values) {
    return narrow(values.x) | (uint)narrow(values.y) << 16;
}
#endif

#endif

#endif
