/* Joins partial results by their log-sums, always in the order of their slots. A work-group takes
 * one query: one of `merges`, or without that list one whose keys were split evenly. */
#include "common/result.h"
#include "common/softmax.h"

KERNEL merge(ATTENTION, global const Merge *merges, int merge_count) {
    START_TASK(task);
    const int index = group_index() % merge_count, head = group_index() / merge_count;
    task_select_head(&task, head / problem.heads, head % problem.heads);
    const int query_index = merges ? merges[index].query : index;
    const Span slots =
        merges ? merges[index].slots : span(index * problem.splits, (index + 1) * problem.splits);

    for (int channel = item_index(); channel < problem.value_dim; channel += GROUP_SIZE) {
        Softmax softmax = softmax_start();
        float sum = 0;
        for (int slot = slots.begin; slot < slots.end; slot++) {
            global const float *partial = slot_at(&task, slot);
            sum *= softmax_raise(&softmax, partial[problem.value_dim]);
            sum += softmax_weigh(&softmax, partial[problem.value_dim]) * partial[channel];
        }
        store_result(&task, query_index, NO_SLOT, channel, sum * softmax_normaliser(softmax));
        if (channel == 0)
            store_log_sum(&task, query_index, NO_SLOT, softmax_log_sum(softmax));
    }
}
