/* What every kernel knows of its launch. The host may split one call into several launches. */
#ifndef CLA_CL_LAUNCH_H
#define CLA_CL_LAUNCH_H

#include "cl/common/portable.h"

/* Told the size of a group, NVIDIA's assembler spills registers to fit one group more. */
#if NVIDIA
#define KERNEL kernel void
#else
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#endif

/* For the bulk of a CPU kernel. PoCL compiles a kernel once for each of its three launchers, but a
 * function that it calls only once, provided that the function asks for no item's or group's id.
 * The function copies a struct that it is given, so that the members can stay in registers. */
#if POCL
#define OUTLINED static __attribute__((noinline))
#else
#define OUTLINED INLINE
#endif

/* Every kernel's first parameter. */
#define LAUNCH const long first_group

#define group_index() (first_group + (long)get_group_id(0))
#define item_index() (GROUP_SIZE == 1 ? 0U : (uint)get_local_id(0))

/* PoCL deals each thread a long run of groups, so a fast core ends up waiting for a slow one.
 * There, a CPU kernel whose last parameters are TICKETS gets one group for each core, and those
 * draw the numbers of the work. The last draw of a launch sets the counter back to zero. Elsewhere
 * a group does its own work: with the atomic, Intel's runtime compiles twenty times as long, or
 * more. */
#define TICKETS volatile global int *counter, const int tickets
#if POCL
#define FOR_EACH_TICKET(number)                                                                    \
    for (long number;                                                                              \
         (number = first_group + draw_ticket(counter, tickets)) < first_group + tickets;)

INLINE int draw_ticket(TICKETS) {
    const int ticket = atomic_inc(counter);
    if (ticket == tickets + (int)get_num_groups(0) - 1)
        atomic_xchg(counter, 0);
    return ticket;
}
#else
#define FOR_EACH_TICKET(number) for (long number = group_index(), once = 1; once; once = 0)
#endif

/* An array stays in registers only if the loops over it are unrolled. Emulated tensor cores put a
 * barrier in each of their instructions, and a CPU's compiler cannot afford to copy those. Nor can
 * llvmpipe afford to copy anything. */
#ifdef __clang__ /* Oclgrind unrolls less than it is asked to, and says so in spite of -w. */
#pragma clang diagnostic ignored "-Wpass-failed"
#endif
#define ROLLED _Pragma("unroll 1")
#if EMULATED || LLVMPIPE
#define UNROLL ROLLED
#else
#define UNROLL _Pragma("unroll")
#endif

/* For a loop whose count is unknown. Among barriers, PoCL 5 and 7 abort on its remainder. */
#if POCL
#define UNROLL_FOURFOLD ROLLED
#else
#define UNROLL_FOURFOLD _Pragma("unroll 4")
#endif

/* Keeps the compiler from hoisting what depends on `value` out of a loop. For a rare branch, whose
 * results would otherwise hold registers all the way through. */
INLINE int unhoisted(int value) {
#if NVIDIA
    __asm__ volatile("" : "+r"(value));
#endif
    return value;
}

#define LARGER(a, b) ((a) > (b) ? (a) : (b))

INLINE void local_barrier(void) {
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* The last statement of a kernel that has barriers and then branches by item. Without it, PoCL may
 * send all items down the branch that the first one takes. */
INLINE void end_group(void) {
    local_barrier();
}

#endif
