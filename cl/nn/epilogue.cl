/* All that follows a matrix product, in one pass over each row:
 *
 *     sum = input + bias + residual;  output = gelu(layer_norm(sum))
 *
 * Each step is optional. Any of the matrices may be the same. */
#include "common/gelu.h"
#include "common/group.h"

KERNEL epilogue(LAUNCH, int width, global const float *input, const Layout input_at,
                global const float *bias, global const float *residual, const Layout residual_at,
                global float *sum, const Layout sum_at, global const float *gain,
                global const float *shift, float epsilon, int activate, global float *output,
                const Layout output_at) {
    local float scratch[GROUP_SIZE];
    const long row = group_index();
    const Row out = matrix_row(output, output_at, row, width);
    const Row kept = sum ? matrix_row(sum, sum_at, row, width) : out;

    Lanes total = 0;
    FOR_CHANNELS (c, width) {
        Lanes x = load_lanes(matrix_row(input, input_at, row, width), c);
        if (bias)
            x += load_lanes(row_of(bias, 1, width), c);
        if (residual)
            x += load_lanes(matrix_row(residual, residual_at, row, width), c);
        total += x;
        if (gain || sum)
            store_lanes(kept, c, x);
        if (!gain)
            store_lanes(out, c, activate ? gelu(x) : x);
    }
    local_barrier(); /* For PoCL, as end_group(). */
    if (!gain)
        return;

    const float mean = group_total(scratch, total) / width;
    Lanes squares = 0;
    FOR_CHANNELS (c, width) {
        const Lanes x = inside_row(load_lanes(kept, c) - mean, c, width, 0);
        squares += x * x;
    }
    const float scale = 1 / sqrt(group_total(scratch, squares) / width + epsilon);
    FOR_CHANNELS (c, width) {
        const Lanes x =
            (load_lanes(kept, c) - mean) * scale * load_lanes(row_of(gain, 1, width), c) +
            load_lanes(row_of(shift, 1, width), c);
        store_lanes(out, c, activate ? gelu(x) : x);
    }
    end_group();
}
