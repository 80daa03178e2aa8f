/* wav2vec2's first convolution, and the statistics with which it and its samples are normalised. */
#include "cl/ops/activations.h"
#include "cl/ops/moments.h"
#include "cl/ops/waveform.h"

#define FOR_ROWS(i)                                                                                \
    UNROLL                                                                                         \
    for (int i = 0; i < WAVEFORM_ROWS; i++)

INLINE Lanes parameter(Waveform w, global const float *parameters, int row, int c) {
    return load_lanes(row_of(parameters + row * w.channels, 1, w.channels), c);
}

/* What a constant signal of 1 gives. */
INLINE Lanes response(Waveform w, global const float *parameters, int c) {
    Lanes sum = 0;
    for (int tap = 0; tap < w.taps; tap++)
        sum += parameter(w, parameters, tap, c);
    return sum;
}

/* Rows outside `wanted` repeat the nearest inside. */
INLINE void filter_rows(Waveform w, global const float *parameters, global const float *samples,
                        Span wanted, int c, Lanes *sums) {
    global const float *x[WAVEFORM_ROWS];
    FOR_ROWS (i) {
        x[i] = samples + clamp(i, wanted.begin, wanted.end - 1) * w.stride;
        sums[i] = 0;
    }
    for (long tap = 0; tap < w.taps; tap++) {
        const Lanes weight = parameter(w, parameters, tap, c);
        FOR_ROWS (i)
            sums[i] += x[i][tap] * weight;
    }
}

/* A work-group takes one slice. The last of `slices` takes all that remains of the samples. */
KERNEL measure(LAUNCH, const Waveform w, global const float *parameters,
               global const float *samples, long first_sample, long sample_count, long row_count,
               int slices, int slice_rows, global float *moments, const Layout moments_at) {
    local float scratch[GROUP_SIZE];
    const long first_row = group_index() * slice_rows;
    const int rows = min(row_count - first_row, (long)slice_rows);
    const int count =
        group_index() == slices - 1 ? sample_count - first_row * w.stride : rows * w.stride;
    samples += first_sample + first_row * w.stride;
    const MixedRow mine = {(global void *)samples, 0, count, false};
    global float *out = matrix_row(moments, moments_at, group_index(), 0).data;

    const Moments m = row_moments(scratch, mine);
    const float4 header = (float4)(count, m.mean, m.squares, rows);
    if (item_index() == 0)
        vstore4(header, 0, out);

    /* A channel's mean is near its response to the samples' mean, so one pass around that will do.
     */
    FOR_CHANNELS (c, w.has_group_norm ? w.channels : 0) {
        const Lanes guess = m.mean * response(w, parameters, c);
        Lanes total = 0, squares = 0;
        for (int row = 0; row < rows; row += WAVEFORM_ROWS) {
            Lanes sums[WAVEFORM_ROWS];
            filter_rows(w, parameters, samples + row * w.stride, span(0, rows - row), c, sums);
            FOR_ROWS (i) {
                const Lanes x = row + i < rows ? sums[i] - guess : (Lanes)0;
                total += x;
                squares += x * x;
            }
        }
        store_lanes(row_of(out + MOMENTS_HEADER, 1, w.channels), c, guess + total / rows);
        store_lanes(row_of(out + MOMENTS_HEADER + w.channels, 1, w.channels), c,
                    lanes_max((Lanes)0, squares - total * total / rows));
    }
    end_group();
}

typedef struct {
    Lanes mean, variance;
} Spread;

/* Over `slices`, of `width` channels whose means and then sums start at column `at`. */
INLINE Spread join(global const float *moments, Offset pitch, Span slices, int count_at, int at,
                   int width, int c) {
    float count = 0;
    Lanes total = 0, squares = 0;
    for (int s = slices.begin; s < slices.end; s++) {
        count += moments[s * pitch + count_at];
        total += moments[s * pitch + count_at] *
                 load_lanes(row_of(moments + s * pitch + at, 1, width), c);
    }
    total /= count;
    for (int s = slices.begin; s < slices.end; s++) {
        const Lanes away = load_lanes(row_of(moments + s * pitch + at, 1, width), c) - total;
        squares += load_lanes(row_of(moments + s * pitch + at + width, 1, width), c) +
                   moments[s * pitch + count_at] * away * away;
    }
    const Spread spread = {total, squares / count};
    return spread;
}

/* A work-group folds both normalisations of one block into a row of scales and a row of shifts, for
 * the convolution of the raw samples. The block's own slices start at `first_slice`, and it uses
 * some `before` and `after` them. */
KERNEL fold(LAUNCH, const Waveform w, global const float *parameters, global const float *moments,
            const Layout moments_at, int slice_count, int first_slice, int block_slices, int before,
            int after, global float *folded, const Layout folded_at) {
    const int own = first_slice + group_index() * block_slices;
    const Span slices =
        span_meet(span(own - before, own + block_slices + after), span(0, slice_count));
    moments += moments_at.start;
    folded += folded_at.start + group_index() * folded_at.pitch;
    const Spread samples = join(moments, moments_at.pitch, slices, 0, 1, 1, 0);
    const float mean = w.normalises_samples ? lanes_total(samples.mean) : 0;
    const float variance = w.normalises_samples ? lanes_total(samples.variance) + 1e-7f : 1;

    FOR_CHANNELS (c, w.channels) {
        Lanes scale = 1 / sqrt(variance), shift;
        if (w.has_group_norm) { /* The samples' mean cancels, and their variance scales epsilon. */
            const Spread raw =
                join(moments, moments_at.pitch, slices, 3, MOMENTS_HEADER, w.channels, c);
            scale = parameter(w, parameters, w.taps + 1, c) / sqrt(raw.variance + 1e-5f * variance);
            shift = parameter(w, parameters, w.taps + 2, c) - raw.mean * scale;
        } else {
            shift = parameter(w, parameters, w.taps, c) - mean * response(w, parameters, c) * scale;
        }
        store_lanes(row_of(folded, 1, w.channels), c, scale);
        store_lanes(row_of(folded + w.channels, 1, w.channels), c, shift);
    }
}

/* Computes `rows` of the output from `first_row` on, counted from the clip's start. So are the
 * samples from `first_sample`, the rows of `folded` and those of the output. A work-group takes an
 * aligned run of WAVEFORM_ROWS, which divides `block_rows`. */
KERNEL convolve(LAUNCH, const Waveform w, global const float *parameters,
                global const float *samples, long first_sample, long first_row, int rows,
                long block_rows, global const float *folded, const Layout folded_at,
                global float *output, const Layout output_at) {
    const long first = (first_row / WAVEFORM_ROWS + group_index()) * WAVEFORM_ROWS;
    const Span wanted = span(first_row - first, first_row + rows - first);
    folded += folded_at.start + first / block_rows * folded_at.pitch;
    FOR_CHANNELS (c, w.channels) {
        const Lanes scale = parameter(w, folded, 0, c), shift = parameter(w, folded, 1, c);
        Lanes sums[WAVEFORM_ROWS];
        filter_rows(w, parameters, samples + (first_sample + first * w.stride), wanted, c, sums);
        FOR_ROWS (i) {
            const Lanes x = sums[i] * scale + shift;
            sums[i] = w.has_group_norm ? gelu(x) : x;
        }
        FOR_ROWS (i)
            if (i >= wanted.begin && i < wanted.end)
                store_lanes(matrix_row(output, output_at, first + i, w.channels), c, sums[i]);
    }
}
