/* A layer norm, and perhaps GELU after it. A work-group takes one row, which may stay in place.
 * `parameters` are the gains and then the shifts. */
#include "cl/ops/activations.h"
#include "cl/ops/moments.h"

KERNEL layer_norm(LAUNCH, int width, global const void *input, const Layout input_at,
                  int input_is_half, global const float *parameters, float epsilon, int activates,
                  global void *output, const Layout output_at, int output_is_half) {
    local float scratch[GROUP_SIZE];
    const MixedRow in = mixed_row(input, input_is_half, input_at, group_index(), width);
    const MixedRow out = mixed_row(output, output_is_half, output_at, group_index(), width);

    const Moments m = row_moments(scratch, in);
    const float scale = 1 / sqrt(m.squares / width + epsilon);
    FOR_CHANNELS (c, width) {
        const Lanes x =
            (load_mixed(in, c) - m.mean) * scale * load_lanes(row_of(parameters, 1, width), c) +
            load_lanes(row_of(parameters + width, 1, width), c);
        store_mixed(out, c, activates ? gelu(x) : x);
    }
    end_group();
}
