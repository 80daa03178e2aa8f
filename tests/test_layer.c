/* The layer and its gradients against a float64 layer around the reference. */
#include <math.h>
#include <stdlib.h>

#include "support/problems.h"

enum {
    HEADS = 4,
    KEY_HEADS = 2,
    KEY_DIM = 6,
    VALUE_DIM = 5,
    BATCH = 2
};

/* `learned` is the input, four weights and four biases. */
typedef struct model {
    problem p;
    array learned[9];
    uint64_t flags;
    int projections;
} model;

static double project(const model *m, int which, const double *x, int64_t out) {
    const array *w = &m->learned[1 + which];
    const bool in_out = m->flags & CLATTN_LAYER_IN_OUT;
    const double *first = in_out ? at(w, 0, 0, 0, out) : at(w, 0, 0, out, 0);
    const int64_t count = w->shape[in_out ? 2 : 3], step = in_out ? w->shape[3] : 1;
    double sum = m->learned[5 + which].data[out];
    for (int64_t i = 0; i < count; i++)
        sum += x[i] * first[i * step];
    return sum;
}

static void rotate(const model *m, double *head, int64_t position) {
    for (int64_t i = 0;
         i < KEY_DIM / 2 && m->flags & (CLATTN_LAYER_ROTARY | CLATTN_LAYER_ROTARY_PAIRS); i++) {
        const bool halves = m->flags & CLATTN_LAYER_ROTARY;
        double *a = head + (halves ? i : 2 * i), *b = a + (halves ? KEY_DIM / 2 : 1);
        const double angle = (double)position / pow(10000, 2.0 * (double)i / KEY_DIM), first = *a;
        *a = first * cos(angle) - *b * sin(angle);
        *b = first * sin(angle) + *b * cos(angle);
    }
}

static void project_frame(model *m, int b, int t) {
    const int width = (int)m->learned[0].shape[3];
    double *x = allocate(width, sizeof *x);
    for (int c = 0; c < width; c++) {
        const double angle = t / pow(10000, (double)(c - c % 2) / width);
        x[c] = *at(&m->learned[0], b, 0, t, c) + (!(m->flags & CLATTN_LAYER_SINUSOIDAL) ? 0
                                                  : c % 2                               ? cos(angle)
                                                          : sin(angle));
    }
    for (input i = QUERY; i <= VALUE; i++)
        for (int h = 0; h < m->p.in[i].shape[1]; h++) {
            for (int c = 0; c < m->p.in[i].shape[3]; c++)
                *at(&m->p.in[i], b, h, t, c) = project(m, (int)i, x, h * m->p.in[i].shape[3] + c);
            if (i != VALUE)
                rotate(m, at(&m->p.in[i], b, h, t, 0), t + (i == QUERY ? m->p.offset : 0));
        }
    free(x);
}

static array reference_layer(model *m) {
    const int time = (int)m->learned[0].shape[2];
    const bool pooled = m->flags & CLATTN_LAYER_MEAN_POOL;
    array results[RESULTS];
    array y =
        array_zeros(CLATTN_F32, BATCH, 1, pooled ? 1 : time,
                    m->projections == 4 ? m->learned[8].shape[3] : (int64_t)HEADS * VALUE_DIM);
    for (int n = 0; n < BATCH * time; n++)
        project_frame(m, n / time, n % time);
    reference_attention(&m->p, results);
    for (int n = 0; n < BATCH * time; n++) {
        const double length = m->p.in[KEY_LENGTHS].data[n / time], share = !pooled ? 1
                                                                           : n % time < length
                                                                               ? 1 / length
                                                                               : 0;
        double joined[HEADS * VALUE_DIM];
        for (int c = 0; c < HEADS * VALUE_DIM; c++)
            joined[c] = *at(&results[OUTPUT], n / time, c / VALUE_DIM, n % time, c % VALUE_DIM);
        for (int c = 0; c < y.shape[3]; c++)
            *at(&y, n / time, 0, n % time, c) +=
                share * (m->projections == 4 ? project(m, 3, joined, c) : joined[c]);
    }
    results_free(results);
    return y;
}

static model random_model(uint64_t flags, int projections, int time, int width) {
    model m = {plain_problem(CLATTN_F32, BATCH, HEADS, KEY_HEADS, time, time, KEY_DIM, VALUE_DIM),
               .flags = flags, .projections = projections};
    const int outputs[] = {HEADS * KEY_DIM, KEY_HEADS * KEY_DIM, KEY_HEADS * VALUE_DIM, 11};
    const bool in_out = flags & CLATTN_LAYER_IN_OUT;
    m.p.mask = random_mask(time);
    m.p.offset = PICK(0, 2);
    m.p.in[KEY_LENGTHS] = array_zeros(CLATTN_I32, BATCH, 1, 1, 1);
    m.p.in[KEY_LENGTHS].data[0] = time;
    m.p.in[KEY_LENGTHS].data[1] = time - 3;
    m.learned[0] = array_zeros(CLATTN_F32, BATCH, 1, time, width);
    array_randomise(&m.learned[0], 1);
    for (int i = 0; i < projections; i++) {
        const int inputs = i == 3 ? HEADS * VALUE_DIM : width;
        m.learned[1 + i] = array_zeros(CLATTN_F32, 1, 1, in_out ? inputs : outputs[i],
                                       in_out ? outputs[i] : inputs);
        m.learned[5 + i] = array_zeros(CLATTN_F32, 1, 1, 1, outputs[i]);
        array_randomise(&m.learned[1 + i], 1 / sqrt(inputs));
        array_randomise(&m.learned[5 + i], 1);
    }
    return m;
}

static clattn_layer *make_layer(model *m) {
    clattn_attention_desc attention = describe(&m->p, NULL);
    clattn_linear linears[4];
    float *values[9];
    clattn_layer *layer;
    for (int i = 0; i < 9; i++) {
        values[i] = allocate(array_count(&m->learned[i]), sizeof(float));
        for (int64_t n = 0; n < array_count(&m->learned[i]); n++)
            values[i][n] = (float)m->learned[i].data[n];
    }
    for (int i = 0; i < 4; i++)
        linears[i] = (clattn_linear){sizeof(clattn_linear), values[1 + i], values[5 + i]};
    attention.uses = CLATTN_USE_BACKWARD;
    const clattn_layer_desc desc = {sizeof desc,
                                    &attention,
                                    m->learned[0].shape[3],
                                    11,
                                    &linears[0],
                                    &linears[1],
                                    &linears[2],
                                    m->projections == 4 ? &linears[3] : NULL,
                                    .flags = m->flags};
    assert_ok(clattn_layer_create(context, &desc, &layer));
    for (int i = 0; i < 9; i++)
        free(values[i]);
    return layer;
}

static clattn_layer_weights weights_in(array *arrays, bool poison) {
    clattn_layer_weights weights = {.struct_size = sizeof weights};
    for (int i = 0; i < 4 && arrays[1 + i].data; i++) {
        weights.weight[i] = array_upload(&arrays[1 + i], (layout)random_below(LAYOUTS), poison);
        weights.bias[i] = array_upload(&arrays[5 + i], (layout)random_below(LAYOUTS), poison);
    }
    return weights;
}

static double loss_with(model *m, const array *d_y, double *entry, double change) {
    double loss = 0;
    const double kept = *entry;
    *entry += change;
    array y = reference_layer(m);
    *entry = kept;
    for (int64_t i = 0; i < array_count(&y); i++)
        loss += y.data[i] * d_y->data[i];
    array_free(&y);
    return loss;
}

static void check_gradients(model *m, clattn_layer *layer, const clattn_terms *terms, array *d_y) {
    array d[9] = {0};
    for (int i = 0; i < 9; i++)
        if (m->learned[i].data)
            d[i] = array_zeros(CLATTN_F32, m->learned[i].shape[0], 1, m->learned[i].shape[2],
                               m->learned[i].shape[3]);
    array_randomise(d_y, 1);
    const clattn_layer_weights weights = weights_in(d, true);
    const clattn_layer_gradients gradients = {sizeof gradients, array_upload(d_y, RAGGED, false),
                                              array_upload(&d[0], RAGGED, true),
                                              .weights = &weights};
    assert_ok(clattn_layer_backward(layer, terms, &gradients));
    for (int i = 0; i < 9; i++) {
        if (d[i].data)
            array_download(&d[i]);
        for (int trial = 0; trial < 3 && d[i].data; trial++) {
            const int n = random_below((int)array_count(&d[i]));
            double *entry = &m->learned[i].data[n];
            const double slope =
                (loss_with(m, d_y, entry, 1e-6) - loss_with(m, d_y, entry, -1e-6)) / 2e-6;
            assert_true(fabs(slope - d[i].data[n]) <= 1e-4 * (1 + fabs(slope)));
        }
        array_free(&d[i]);
    }
}

static array check_output(model *m, clattn_layer *layer, const clattn_terms *terms) {
    array wanted = reference_layer(m),
          y = array_zeros(CLATTN_F32, BATCH, 1, wanted.shape[2], wanted.shape[3]);
    assert_ok(clattn_layer_run(layer, array_upload(&m->learned[0], TRANSPOSED, false), terms,
                               array_upload(&y, RAGGED, true)));
    array_download(&y);
    assert_true(relative_error(&y, &wanted, 0) <= 1e-5);
    array_free(&wanted);
    return y;
}

static void matches_float64(void **state) {
    (void)state;
    const uint64_t options[] = {0, CLATTN_LAYER_IN_OUT | CLATTN_LAYER_SINUSOIDAL,
                                CLATTN_LAYER_ROTARY | CLATTN_LAYER_MEAN_POOL,
                                CLATTN_LAYER_ROTARY_PAIRS | CLATTN_LAYER_IN_OUT};
    for (int trial = 0; trial < 8; trial++) {
        seed_random((uint64_t)trial);
        model m = random_model(options[trial % 4], 3 + trial / 4, trial == 4 ? 96 : PICK(9, 40),
                               trial % 4 ? PICK(7, 32) : 832);
        clattn_layer *layer = make_layer(&m);
        const clattn_terms terms = {sizeof terms, m.p.offset,
                                    .key_lengths =
                                        array_upload(&m.p.in[KEY_LENGTHS], DENSE, false)};
        array y = check_output(&m, layer, &terms);
        check_gradients(&m, layer, &terms, &y);
        array_free(&y);
        for (int i = 1; i < 9; i++)
            array_randomise(&m.learned[i], 0.05);
        const clattn_layer_weights weights = weights_in(m.learned, false);
        assert_ok(clattn_layer_set_weights(layer, &weights));
        y = check_output(&m, layer, &terms);
        array_free(&y);
        clattn_layer_destroy(layer);
        for (int i = 0; i < 9; i++)
            array_free(&m.learned[i]);
        problem_free(&m.p);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(matches_float64)};
    return cmocka_run_group_tests(tests, open_context, close_context);
}
