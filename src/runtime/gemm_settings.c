#include "runtime/gemm_settings.h"

#define SUBJECT "gemm"

const cla_setting cla_gemm_plain_setting = {
    SUBJECT, {0, 1, 16, 1, 4, 4, 16, 4, 4, 16, 0, 0, 0, 0, 1, 1}, false};

/* An item holds a register tile of six broadcasts by two or four vectors, and there is no local
 * memory. CLBlast's own choice runs twenty times slower. A group's items share a strip of weights.
 */
static bool for_cpu(const cla_device *device, int index, cla_setting *setting) {
    static const struct {
        int rows, loaded_together, slice;
    } shapes[] = {{192, 2, 384}, {96, 2, 384},  {288, 2, 384}, {192, 1, 384},
                  {192, 2, 768}, {192, 2, 256}, {96, 1, 768},  {96, 2, 768},
                  {576, 2, 384}, {288, 2, 768}, {192, 2, 128}};
    if (index >= (int)CLA_COUNT(shapes))
        return false;
    const int width = device->vector_width, columns = width * device->vector_registers / 8;
    const int rows = shapes[index].rows, items = rows / 6;
    *setting = (cla_setting){SUBJECT,
                             {0, 1, 32, 1, 1, 1, columns, items, items, rows, 0, 0, 0, 0, width,
                              shapes[index].loaded_together, shapes[index].slice},
                             false};
    return true;
}

/* Both operands pass through local memory. CLBlast knows most GPUs, but not NVIDIA's large ones. */
static bool for_gpu(const cla_device *device, int index, cla_setting *setting) {
    static const struct {
        int columns, rows, items_across, items_down, terms, width;
    } shapes[] = {{128, 64, 16, 8, 16, 4}, {128, 128, 16, 16, 16, 4}, {64, 64, 8, 8, 16, 4},
                  {64, 64, 16, 16, 32, 4}, {64, 64, 16, 8, 16, 2},    {32, 32, 8, 8, 32, 2},
                  {128, 64, 16, 16, 32, 4}};
    *setting = (cla_setting){SUBJECT, {0}, false};
    if (device->nvidia_sm < 80 && index-- == 0)
        return true;
    if (index >= (int)CLA_COUNT(shapes))
        return false;
    const int across = shapes[index].items_across, down = shapes[index].items_down;
    *setting = (cla_setting){SUBJECT,
                             {0, 1, shapes[index].terms, 2, across, across, shapes[index].columns,
                              down, down, shapes[index].rows, 1, 1, 1, 1, shapes[index].width,
                              shapes[index].width},
                             false};
    return true;
}

bool cla_gemm_setting(const cla_device *device, int index, cla_setting *setting) {
    if (device->max_group >= 64)
        return (device->is_cpu ? for_cpu : for_gpu)(device, index, setting);
    *setting = cla_gemm_plain_setting;
    return index == 0;
}
