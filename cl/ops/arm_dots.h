/* NEON's dot product of signed bytes. */
#ifndef CLA_CL_ARM_DOTS_H
#define CLA_CL_ARM_DOTS_H

#include "cl/common/lanes.h"

/* Makes the symbols .Lv0 to .Lv31 stand for their registers' numbers. */
#define NUMBER_REGISTERS                                                                           \
    ".ifndef .Lv0\n"                                                                               \
    ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,"   \
    "31\n"                                                                                         \
    ".set .Lv\\n, \\n\n"                                                                           \
    ".endr\n"                                                                                      \
    ".endif\n"

/* `sdot sums.4s, w.16b, x.4b[0]`, by its encoding. PoCL compiles for a generic CPU where its LLVM
 * does not know the real one, and its assembler then leaves the named instruction out. */
INLINE int4 add_signed_dot(int4 sums, uint x, uint4 w) {
    __asm__ volatile(NUMBER_REGISTERS ".inst 0x4f80e000 | .L%0 | (.L%1 << 5) | (.L%2 << 16)"
                     : "+w"(sums)
                     : "w"(w), "w"(as_float(x)));
    return sums;
}

#endif
