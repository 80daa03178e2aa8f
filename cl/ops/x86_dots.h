/* The integer dot products of x86, on the pairs of shorts or of bytes in each lane. Of bytes, the
 * first operand's are unsigned. add_dot() is VNNI's, which adds all of a lane's products. */
#ifndef CLA_CL_X86_DOTS_H
#define CLA_CL_X86_DOTS_H

#include "cl/common/lanes.h"
#include "cl/ops/product.h"

#if WORD == WORD_I16
#define VNNI "vpdpwssd"
#else
#define VNNI "vpdpbusd"
#endif

#ifdef __x86_64__ /* Assembly, since PoCL's LLVM may be older than the CPU. */

#ifdef __AVX__
#define ASSEMBLE(instruction, a, b)                                                                \
    __asm__("v" instruction " %2, %1, %0" : "=v"(a) : "v"(a), "v"(b))
#else
#define ASSEMBLE(instruction, a, b) __asm__(instruction " %1, %0" : "+x"(a) : "x"(b))
#endif

INLINE IntLanes dot_shorts(IntLanes a, IntLanes b) {
    ASSEMBLE("pmaddwd", a, b);
    return a;
}

/* A product and its addition are one volatile statement. Otherwise the compiler holds several
 * products at once, or moves sums between registers, and spills. */
#ifdef __AVX__
#define ACCUMULATE(multiply, add, sums, a, b)                                                      \
    IntLanes products;                                                                             \
    __asm__ volatile("v" multiply " %3, %2, %1\n\tv" add " %1, %0, %0"                             \
                     : "+v"(sums), "=v"(products)                                                  \
                     : "v"(a), "v"(b))
#else
#define ACCUMULATE(multiply, add, sums, a, b)                                                      \
    __asm__ volatile(multiply " %2, %1\n\t" add " %1, %0" : "+x"(sums), "+x"(a) : "x"(b))
#endif

INLINE IntLanes add_dot_shorts(IntLanes sums, IntLanes a, IntLanes b) {
    ACCUMULATE("pmaddwd", "paddd", sums, a, b);
    return sums;
}

/* Into the two 16-bit sums in each lane. */
INLINE IntLanes add_dot_bytes(IntLanes sums, IntLanes a, IntLanes b) {
    ACCUMULATE("pmaddubsw", "paddw", sums, a, b);
    return sums;
}

INLINE IntLanes add_dot(IntLanes sums, IntLanes a, IntLanes b) {
#if INSTRUCTIONS == X86_AVX_VNNI
    __asm__("%{vex%} " VNNI " %2, %1, %0" : "+x"(sums) : "x"(a), "x"(b));
#else
    __asm__(VNNI " %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
#endif
    return sums;
}

#else /* Intel's runtime takes no assembly, but it passes LLVM's intrinsics through. */

typedef short Shorts __attribute__((ext_vector_type(2 * LANES)));
typedef char Bytes __attribute__((ext_vector_type(4 * LANES)));
#if WORD == WORD_I16
typedef Shorts Parts;
#else
typedef Bytes Parts;
#endif

#if LANES == 4
IntLanes pmaddwd(Shorts, Shorts) __asm("llvm.x86.sse2.pmadd.wd");
Shorts pmaddubsw(Bytes, Bytes) __asm("llvm.x86.ssse3.pmadd.ub.sw.128");
IntLanes vpdp(IntLanes, Parts, Parts) __asm("llvm.x86.avx512." VNNI ".128");
#elif LANES == 8
IntLanes pmaddwd(Shorts, Shorts) __asm("llvm.x86.avx2.pmadd.wd");
Shorts pmaddubsw(Bytes, Bytes) __asm("llvm.x86.avx2.pmadd.ub.sw");
IntLanes vpdp(IntLanes, Parts, Parts) __asm("llvm.x86.avx512." VNNI ".256");
#else
IntLanes pmaddwd(Shorts, Shorts) __asm("llvm.x86.avx512.pmaddw.d.512");
Shorts pmaddubsw(Bytes, Bytes) __asm("llvm.x86.avx512.pmaddubs.w.512");
IntLanes vpdp(IntLanes, Parts, Parts) __asm("llvm.x86.avx512." VNNI ".512");
#endif

#define AS(Type, value) __builtin_astype(value, Type)
#define dot_shorts(a, b) pmaddwd(AS(Shorts, a), AS(Shorts, b))
#define add_dot_shorts(sums, a, b) ((sums) + dot_shorts(a, b))
#define add_dot_bytes(sums, a, b)                                                                  \
    AS(IntLanes, AS(Shorts, sums) + pmaddubsw(AS(Bytes, a), AS(Bytes, b)))
#define add_dot(sums, a, b) vpdp(sums, AS(Parts, a), AS(Parts, b))

#endif

#endif
