#include "speech/conv.h"

#include "base/arith.h"

extern const cla_source cla_conv_cpu_cl, cla_conv_gpu_cl;

#define CPU_TILE_ROWS 48

/* On a CPU, the widest panel that pads the channels least. On a GPU, the widest that the group has
 * items for: 16 rows of them, each item with four channels. */
static int choose_panel(const cla_device *device, int outputs) {
    if (device->gpu_shapes)
        return cla_group_size(device, 256) / 4;
    int best = device->vector_width * device->vector_registers / 8;
    for (int panel = best; panel > device->vector_width; panel -= device->vector_width)
        if (cla_round_up(outputs, panel) * 9 < cla_round_up(outputs, best) * 8)
            best = panel;
    return best;
}

static int tile_rows(const cla_device *device) {
    return device->gpu_shapes ? 128 : CPU_TILE_ROWS;
}

/* A few channels at a time, whose lines stay in the cache. */
static void pack_panel(float *to, int64_t panel, const Conv *s, int64_t channels,
                       const float *from) {
    const int64_t terms = (int64_t)s->taps * s->inputs, together = 8;
    for (int64_t first = 0; first < channels; first += together)
        for (int64_t input = 0; input < s->inputs; input++)
            for (int64_t tap = 0; tap < s->taps; tap++)
                for (int64_t c = first; c < cla_min(first + together, channels); c++)
                    to[(tap * s->inputs + input) * panel + c] =
                        from[c * terms + input * s->taps + tap];
}

clattn_status cla_conv_init(cla_conv *conv, clattn_context *context, const float *weights) {
    Conv *s = &conv->shape;
    const int panel = conv->panel = choose_panel(&context->device, s->outputs);
    s->panels = (int)cla_ceil_div(s->outputs, panel);
    const int64_t terms = (int64_t)s->taps * s->inputs,
                  count = terms * panel * s->panels * s->groups;
    CLA_TRY(cla_check_range("the number of weights in a convolution", count, 1, INT32_MAX));
    float *packed;
    CLA_NEW(packed, count);
    for (int64_t i = 0; i < (int64_t)s->groups * s->panels; i++) {
        const int64_t channel = i % s->panels * panel;
        pack_panel(packed + i * terms * panel, panel, s, cla_min(panel, s->outputs - channel),
                   weights + (i / s->panels * s->outputs + channel) * terms);
    }
    const clattn_status status =
        clattn_buffer_create(context, (size_t)count * sizeof *packed, packed, &conv->weights);
    free(packed);
    return status;
}

void cla_conv_release(cla_conv *conv) {
    clattn_buffer_destroy(conv->weights);
    clattn_buffer_destroy(conv->bias);
}

clattn_status cla_conv_kernel(cla_kernel *kernel, const cla_conv *conv) {
    clattn_context *context = conv->weights->context;
    const cla_device *device = &context->device;
    cla_options options = cla_lane_options(device, device->gpu_shapes, CLATTN_F32);
    cla_define(&options, "PANEL", conv->panel);
    cla_define(&options, "TILE_ROWS", tile_rows(device));
    return cla_kernel_init(kernel, context,
                           device->gpu_shapes ? &cla_conv_gpu_cl : &cla_conv_cpu_cl, "convolve",
                           options, cla_group_size(device, 256));
}

clattn_status cla_conv_run(const cla_kernel *kernel, const cla_conv *conv, cla_conv_args args) {
    Conv s = conv->shape;
    s.input = args.input.at;
    s.output = args.output.at;
    s.rows = (int)args.rows;
    s.block_rows = (int)args.block_rows;
    s.activate = args.gelu;
    const int64_t tiles = cla_ceil_div(args.rows, tile_rows(&kernel->context->device));
    const double flops = 2.0 * s.rows * s.taps * s.inputs * (double)cla_conv_width(conv);
    return CLA_LAUNCH(kernel, tiles * s.groups * s.panels, flops, CLA_VALUE(s),
                      CLA_BUFFER(args.input.buffer), CLA_BUFFER(conv->weights),
                      CLA_BUFFER(args.scales), CLA_BUFFER(args.scales ? args.shifts : conv->bias),
                      CLA_BUFFER(args.output.buffer));
}
