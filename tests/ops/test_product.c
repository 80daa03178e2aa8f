/* Sweeps one variant of the matrix product around its tiles' edges.
 *
 * Usage: test_product VARIANT [LANES|simulator]. LANES holds a CPU variant to 4, 8 or 16 lanes.
 *
 * Below 32 bits a product rounds its operands. The test learns how from the product itself: rows
 * with a single 1 give the rounded weights, and an identity gives the rounded inputs. Those must be
 * near the originals, and their product in float64 must match to the last bits of f32.
 * At 8 bits it rounds in Hadamard's basis, so the sweeps state their operands in that basis. */
#include <math.h>
#include <string.h>

#include "ops/product_tests.h"

#define GAP 3 /* Poisoned floats after each row. */

cla_product_plan plan;
int block_terms;
bool is_small;

typedef enum pattern {
    NORMAL,
    SATURATING, /* Every term has the largest size, and most have one sign. */
    UNEVEN,     /* Rows of zeros, rows with one huge outlier, and tiny rows. */
    PAIRED,     /* Two terms that x86 adds with saturation are loud, and the others silent. */
    PATTERNS
} pattern;

/* Changes the basis of each row's whole sixteens. The change is its own inverse. */
static float *turned(const float *values, int64_t count, int64_t width) {
    const int64_t whole = cla_product_bits(plan.variant) == 8 ? width / 16 * 16 : 0;
    float *result = allocate(count, sizeof(float));
    for (int64_t i = 0; i < count; i++) {
        const unsigned place = (unsigned)(i % width % 16);
        double sum = 0;
        for (unsigned j = 0; j < 16 && i % width < whole; j++)
            sum += (__builtin_parity(place & j) ? -0.25 : 0.25) * values[i - place + j];
        result[i] = i % width < whole ? (float)sum : values[i];
    }
    return result;
}

static clattn_buffer *uploaded(const float *values, int64_t count) {
    clattn_buffer *buffer;
    assert_ok(clattn_buffer_create(context, (size_t)count * sizeof *values, values, &buffer));
    return buffer;
}

static cla_linear packed(cla_linear_shape s, const float *weights) {
    const int64_t terms = s.taps * s.inputs, width = s.groups * s.outputs, half = width / 2;
    float *given = turned(weights, width * terms, s.inputs);
    clattn_buffer *source = uploaded(given, width * terms);
    cla_linear linear;
    assert_ok(cla_linear_init(&linear, &plan, s));
    for (int part = 0; part < 2; part++) {
        const int64_t first = part * half, count = part ? width - half : half;
        assert_ok(cla_linear_set(
            &linear, &plan,
            (cla_weights){
                source, CLATTN_F32, {first * terms, 0, terms, s.inputs, 1}, first, count, 1}));
    }
    clattn_buffer_destroy(source);
    free(given);
    return linear;
}

static clattn_buffer *with_gaps(const float *values, int64_t rows, int64_t width) {
    float *spaced = allocate(rows * (width + GAP) + 1, sizeof(float));
    for (int64_t i = -1; i < rows * (width + GAP); i++)
        spaced[i + 1] = values && i >= 0 && i % (width + GAP) < width
                            ? values[i / (width + GAP) * width + i % (width + GAP)]
                            : NAN;
    clattn_buffer *buffer = uploaded(spaced, rows * (width + GAP) + 1);
    free(spaced);
    return buffer;
}

static float *multiply(const cla_linear *linear, const float *x, int64_t rows, int activation,
                       const float *residual) {
    const Product *p = &linear->p;
    const int64_t inputs = (int64_t)p->groups * p->inputs, width = cla_linear_width(linear);
    const int64_t input_rows = (rows - 1) * p->stride + p->taps;
    float *given = turned(x, input_rows * inputs, p->inputs);
    const cla_linear_args args = {
        {with_gaps(given, input_rows, inputs), {1, inputs + GAP}, CLATTN_F32},
        {with_gaps(NULL, rows + 1, width), {1, width + GAP}, CLATTN_F32},
        rows,
        activation,
        .residual = {
            residual ? with_gaps(residual, rows, width) : NULL, {1, width + GAP}, CLATTN_F32}};
    float *y = allocate((rows + 1) * (width + GAP), sizeof(float));
    assert_ok(cla_linear_run(linear, &plan, args));
    assert_ok(clattn_buffer_download(args.output.buffer, sizeof(float),
                                     args.output.buffer->bytes - sizeof(float), y));
    for (int64_t i = 0; i < (rows + 1) * (width + GAP); i++) {
        const int64_t row = i / (width + GAP), c = i % (width + GAP);
        if (row < rows && c < width)
            y[row * width + c] = y[i];
        else
            assert_true(isnan(y[i]));
    }
    clattn_buffer_destroy(args.input.buffer);
    clattn_buffer_destroy(args.output.buffer);
    clattn_buffer_destroy(args.residual.buffer);
    free(given);
    return y;
}

/* As [tap][input][output]. */
static float *rounded_weights(const cla_linear *linear) {
    const Product *p = &linear->p;
    const int64_t terms = (int64_t)p->taps * p->inputs, width = cla_linear_width(linear);
    const int64_t inputs = (int64_t)p->groups * p->inputs, apart = (p->taps - 1) / p->stride + 1;
    float *ones = allocate((terms * apart * p->stride + p->taps) * inputs, sizeof(float));
    for (int64_t term = 0; term < terms; term++)
        for (int64_t group = 0; group < p->groups; group++)
            ones[(term * apart * p->stride + term / p->inputs) * inputs + group * p->inputs +
                 term % p->inputs] = 1;
    float *y = multiply(linear, ones, terms * apart, NO_ACTIVATION, NULL);
    for (int64_t term = 0; term < terms; term++)
        memmove(y + term * width, y + term * apart * width, (size_t)width * sizeof *y);
    free(ones);
    return y;
}

static float *rounded_inputs(cla_linear_shape s, const float *x, int64_t rows) {
    float *identity = allocate(s.groups * s.inputs * s.inputs, sizeof(float));
    for (int64_t i = 0; i < s.groups * s.inputs; i++)
        identity[i * s.inputs + i % s.inputs] = 1;
    cla_linear linear = packed((cla_linear_shape){s.inputs, s.inputs, 1, 1, s.groups}, identity);
    float *y = multiply(&linear, x, rows, NO_ACTIVATION, NULL);
    cla_linear_release(&linear);
    free(identity);
    return y;
}

static float *filled(int64_t rows, int64_t width, pattern kind) {
    float *values = allocate(rows * width, sizeof(float));
    for (float *row = values; row < values + rows * width; row += width) {
        const int odd = kind == UNEVEN ? random_below(4) : 0;
        const float sign = (float)PICK(1, -1);
        for (int64_t i = 0; i < width; i++)
            row[i] = kind == SATURATING ? (random_below(100) ? sign : -sign)
                                        : (float)random_normal() * (odd == 1   ? 0
                                                                    : odd == 2 ? 1e-12F
                                                                               : 1);
        for (int64_t i = 0; i < width && kind == PAIRED; i++)
            row[i] = i == 1 || i == 9 ? sign : 0;
        if (odd == 3)
            row[random_below((int)width)] = sign * 1e6F;
    }
    return values;
}

static double largest(const float *values, int64_t count) {
    float size = 0;
    for (int64_t i = 0; i < count; i++)
        size = fmaxf(size, fabsf(values[i]));
    return size;
}

static void expect_near(double got, double wanted, double tolerance, const char *what,
                        cla_linear_shape s) {
    if (!(fabs(got - wanted) <= tolerance))
        fail_msg("%s of %d groups of %d x %d x %d: %.9g in place of %.9g", what, (int)s.groups,
                 (int)s.outputs, (int)s.taps, (int)s.inputs, got, wanted);
}

/* The most that rounding may move a term, as a share of the largest beside it. Short sums
 * bound the norm of 32 terms, so half a step is up to sqrt(32) / 2 over that bound. */
static double allowed(bool of_weights) {
    const int bits = cla_product_bits(plan.variant);
    if (plan.variant->word == WORD_U8)
        return of_weights ? 0.0146 : 0.0175;
    return bits == 32 ? 0 : bits == 16 ? 5e-4 : 0.004;
}

typedef struct operands {
    cla_linear_shape s;
    float *x, *w;  /* Rounded. */
    double *sizes; /* The largest input in the block of each. */
} operands;

static void check_rounding(const operands *o, const float *x, int64_t rows, const float *w) {
    const cla_linear_shape s = o->s;
    const int64_t terms = s.taps * s.inputs, width = s.groups * s.outputs;
    for (int64_t i = 0; i < rows * s.groups * s.inputs; i++) {
        const int64_t c = i % s.inputs;
        o->sizes[i] = c % block_terms ? o->sizes[i - 1]
                                      : largest(x + i, lesser(block_terms, (int)(s.inputs - c)));
        expect_near(o->x[i], x[i], allowed(false) * o->sizes[i], "an input", s);
    }
    for (int64_t out = 0; out < width; out++) {
        const double size = largest(w + out * terms, terms);
        for (int64_t term = 0; term < terms; term++)
            expect_near(o->w[term * width + out], w[out * terms + term], allowed(true) * size,
                        "a weight", s);
    }
}

/* `scale` gets the size of the sum's parts. */
static double exact_sum(const operands *o, int64_t row, int64_t out, double *scale) {
    const cla_linear_shape s = o->s;
    double sum = 0;
    for (int64_t tap = 0; tap < s.taps; tap++)
        for (int64_t i = 0; i < s.inputs; i++) {
            const int64_t at = ((row * s.stride + tap) * s.groups + out / s.outputs) * s.inputs + i;
            const double w = o->w[(tap * s.inputs + i) * s.groups * s.outputs + out];
            sum += o->x[at] * w;
            *scale += o->sizes[at] * fabs(w);
        }
    return sum;
}

static void check_shape(cla_linear_shape s, int64_t rows, pattern kind) {
    const int64_t width = s.groups * s.outputs, input_rows = (rows - 1) * s.stride + s.taps;
    const int activation = PICK(NO_ACTIVATION, GELU, SILU, RELU);
    float *x = filled(input_rows, s.groups * s.inputs, kind),
          *w = filled(width, s.taps * s.inputs, kind);
    float *bias = filled(1, width, NORMAL),
          *residual = random_below(2) ? filled(rows, width, NORMAL) : NULL;
    cla_linear linear = packed(s, w);
    const operands o = {s, rounded_inputs(s, x, input_rows), rounded_weights(&linear),
                        allocate(input_rows * s.groups * s.inputs, sizeof(double))};
    check_rounding(&o, x, input_rows, w);
    assert_ok(clattn_buffer_upload(linear.bias, 0, (size_t)width * sizeof *bias, bias));
    for (int few = 0; few <= (plan.tile.few_rows && rows < 300); few++) {
        linear.few_rows = few;
        float *y = multiply(&linear, x, rows, activation, residual);
        for (int64_t i = 0; i < rows * width; i++) {
            double scale = 1;
            const double z = exact_sum(&o, i / width, i % width, &scale) + bias[i % width];
            const double active = activation == GELU   ? z * erfc(-z / sqrt(2)) / 2
                                  : activation == SILU ? z / (1 + exp(-z))
                                  : activation == RELU ? fmax(z, 0)
                                                       : z;
            expect_near(y[i], active + (residual ? residual[i] : 0), 2e-6 * scale,
                        few ? "a sum for few rows" : "a sum", s);
        }
        free(y);
    }
    cla_linear_release(&linear);
    void *const arrays[] = {x, w, bias, residual, o.x, o.w, o.sizes};
    for (int i = 0; i < COUNT(arrays); i++)
        free(arrays[i]);
}

/* Each axis goes to just below, at and above its edges, while the others are small. */
static void every_edge(void **state) {
    (void)state;
    const cla_product_tile t = plan.tile;
    const int panel = t.panel ? t.panel : cla_clblast_tile(&plan.setting, false);
    const int rows = t.panel ? t.rows : cla_clblast_tile(&plan.setting, true);
    const int edges[][3] = {
        {t.row_step, rows, 2 * rows}, {4, panel, panel * t.panels}, {8, 32, block_terms}};
    int count = 0;
    for (int axis = 0; axis < 3; axis++)
        for (int i = 0; i < 9; i += is_small ? 5 : 1) {
            int sizes[] = {PICK(1, 5, 9), PICK(1, 7, 19), PICK(1, 6, 21)};
            sizes[axis] = greater(1, edges[axis][i / 3] + i % 3 - 1);
            check_shape((cla_linear_shape){sizes[2], sizes[1], 1, 1, 1}, sizes[0],
                        (pattern)((count + count / 3) % PATTERNS));
            count++;
        }
    if (t.few_rows && !is_small) /* A GPU's work-groups go through bands of eight tiles' rows. */
        check_shape((cla_linear_shape){3, t.panel + 4, 1, 1, 1}, INT64_C(9) * t.rows + 1, NORMAL);
}

static void convolutions_of_every_pattern(void **state) {
    (void)state;
    for (int kind = NORMAL; kind < PATTERNS; kind++) {
        check_shape((cla_linear_shape){is_small ? 3 : 13, 5, PICK(2, 3), PICK(1, 2), 2}, 7,
                    (pattern)kind);
        if (!is_small)
            check_shape((cla_linear_shape){2 * block_terms + 3, 3, 1 + kind % 2, 2, 1}, 5,
                        (pattern)kind);
    }
}

/* In the caller's basis, every output has one weight 100 times the others, on a silent input. If
 * the others shared its 8 bits unrotated, the error would be over a fifth of the result. */
static void a_loud_channel_leaves_the_others_their_bits(void **state) {
    enum {
        INPUTS = 256,
        SIDE = 12
    };
    (void)state;
    float *x = filled(SIDE, INPUTS, NORMAL), *w = filled(SIDE, INPUTS, NORMAL);
    for (int i = 0; i < SIDE; i++) {
        x[i * INPUTS + 5] = 0;
        w[i * INPUTS + 5] = 100;
    }
    float *stated_x = turned(x, (int64_t)SIDE * INPUTS, INPUTS);
    float *stated_w = turned(w, (int64_t)SIDE * INPUTS, INPUTS);
    cla_linear linear = packed((cla_linear_shape){INPUTS, SIDE, 1, 1, 1}, stated_w);
    float *y = multiply(&linear, stated_x, SIDE, NO_ACTIVATION, NULL);
    double errors = 0, squares = 0;
    for (int i = 0; i < SIDE * SIDE; i++) {
        double sum = 0;
        for (int c = 0; c < INPUTS; c++)
            sum += (double)x[i / SIDE * INPUTS + c] * w[i % SIDE * INPUTS + c];
        errors += (y[i] - sum) * (y[i] - sum);
        squares += sum * sum;
    }
    assert_true(sqrt(errors / squares) < 0.17);
    cla_linear_release(&linear);
    void *const arrays[] = {x, w, stated_x, stated_w, y};
    for (int i = 0; i < COUNT(arrays); i++)
        free(arrays[i]);
}

static void a_nan_stays_in_its_row(void **state) {
    (void)state;
    float *x = filled(3, 9, NORMAL), *w = filled(2, 9, NORMAL);
    cla_linear linear = packed((cla_linear_shape){9, 2, 1, 1, 1}, w);
    x[9 + 4] = NAN;
    float *y = multiply(&linear, x, 3, NO_ACTIVATION, NULL);
    for (int i = 0; i < 6; i++)
        assert_true(!isnan(y[i]) == (i / 2 != 1));
    cla_linear_release(&linear);
    free(x);
    free(w);
    free(y);
}

/* Plain arithmetic runs at any width. The CPU's own instructions do not. */
static bool hold_to(int lanes, const char *name) {
    cla_device *device = &context->device;
    if (lanes > device->vector_width && !strstr(name, "emulated") &&
        (strstr(name, "x86") || strstr(name, "vnni") || strstr(name, "arm")))
        return false;
    device->vector_width = lanes;
    device->vector_registers = lanes == 16 ? 32 : 16;
    return true;
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_edge),
        cmocka_unit_test(convolutions_of_every_pattern),
        cmocka_unit_test(a_loud_channel_leaves_the_others_their_bits),
        cmocka_unit_test(a_nan_stays_in_its_row),
        cmocka_unit_test(a_norm_is_fused),
        cmocka_unit_test(a_chain_gives_the_bytes_of_two_products),
        cmocka_unit_test(matrices_may_be_f16),
        cmocka_unit_test(an_f16_overflow_saturates_and_is_reported),
        cmocka_unit_test(negligible_blocks_count_as_zeros),
        cmocka_unit_test(a_row_is_the_same_in_any_company)};
    const cla_product_variant *variant = cla_product_variants;
    cla_candidate fitted;
    bool fits = false;
    if (argc < 2)
        return 2;
    open_context(NULL);
    is_small = argc > 2 && strcmp(argv[2], "simulator") == 0;
    /* A simulator takes minutes over the self-check of emulated tensor cores. */
    context->skips_checks |= is_small && strstr(argv[1], "mma");
    plan = (cla_product_plan){context, .precision = 8};
    const bool has_width = argc < 3 || is_small || hold_to((int)strtol(argv[2], NULL, 10), argv[1]);
    for (; variant->base.name && has_width; variant++)
        fits |= strcmp(variant->base.name, argv[1]) == 0 &&
                cla_fit(context, &cla_product, &variant->base, NULL, &plan, &fitted) == CLATTN_OK;
    if (!fits) {
        print_message("%s is skipped: %s\n", argv[1],
                      has_width ? clattn_last_error() : "the CPU's vectors are narrower");
        close_context(NULL);
        return 77;
    }
    assert_ok(cla_product_plan_init(&plan, argv[1]));
    block_terms = plan.variant->word == WORD_S8 ? TERMS_PER_BLOCK(WORD_S8) : 256;
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    cla_product_plan_release(&plan);
    close_context(NULL);
    return failures;
}
