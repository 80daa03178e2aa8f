/* Where a query's result goes: to the output, or to a slot from which merge.cl takes it. A slot
 * holds the normalised f32 output and then the log-sum in units of log 2. */
#ifndef CLA_CL_RESULT_H
#define CLA_CL_RESULT_H

#include "common/task.h"

#define NO_SLOT (-1)

INLINE global float *slot_at(const Task *t, int slot) {
    const Offset head = (Offset)t->batch * t->p.heads + t->head;
    return t->b.partials + (head * t->p.slots + slot) * (t->p.value_dim + 1);
}

INLINE int split_slot(const Task *t, int query) {
    return t->p.splits > 1 ? query * t->p.splits + t->split : NO_SLOT;
}

INLINE void store_result(const Task *t, int query, int slot, int channel, float value) {
    if (slot == NO_SLOT)
        store_one(output_rows(t, just(query)).first, channel, value);
    else if (channel < t->p.value_dim)
        slot_at(t, slot)[channel] = value;
}

INLINE void store_log_sum(const Task *t, int query, int slot, float log_sum) {
    if (slot != NO_SLOT)
        slot_at(t, slot)[t->p.value_dim] = log_sum;
    else if (t->b.log_sum_exp)
        t->b.log_sum_exp[query_at(t, t->p.log_sum_exp, query)] = log_sum * LN_2;
}

#endif
