/* Trains windowed self-attention, alternating with fully connected layers, to label every frame.
 *
 * A frame is one of four symbols, and its label is the symbol of the frame before it plus that of
 * the frame after it, modulo 4. Its own symbol says nothing, so a window of zero stays at chance,
 * 25%. Attention runs on the device, and the small dense layers and Adam run here.
 *
 * Usage: train [WINDOW] */
#include <clattn/clattn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SYMBOLS = 4,
    FRAMES = 512,
    WIDTH = 32,
    HEADS = 4,
    BLOCKS = 2,
    STEPS = 600
};

typedef float rows[FRAMES][WIDTH];

/* A matrix [out][in] with the biases as one more row, its gradient, and Adam's two averages. */
typedef struct weights {
    float value[WIDTH + 1][WIDTH], gradient[WIDTH + 1][WIDTH];
    float mean[WIDTH + 1][WIDTH], square[WIDTH + 1][WIDTH];
} weights;

typedef struct block {
    weights projections[4], dense;
    clattn_layer *layer;
    rows attended,
        output; /* attended = x + attention(x); output = attended + relu(dense(attended)) */
} block;

static block blocks[BLOCKS];
static weights head;
static clattn_tensor in, out, matrices[4], biases[4];
static clattn_layer_weights on_device = {.struct_size = sizeof on_device};

static void check(clattn_status status) {
    if (status != CLATTN_OK) {
        fprintf(stderr, "%s\n", clattn_last_error());
        exit(1);
    }
}

static float uniform(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1;
    return (float)(state >> 40) * 0x1p-24F;
}

static void randomise(weights *w) {
    for (int i = 0; i < WIDTH * WIDTH; i++)
        w->value[i / WIDTH][i % WIDTH] = (2 * uniform() - 1) / sqrtf(WIDTH);
}

/* Takes one step of Adam, and clears the gradient. */
static void update(weights *w, int step) {
    const float rate = 0.01F * (1 - (float)step / STEPS), count = (float)step + 1;
    const float corrected = rate * sqrtf(1 - powf(0.99F, count)) / (1 - powf(0.9F, count));
    for (int o = 0; o <= WIDTH; o++)
        for (int i = 0; i < WIDTH; i++) {
            const float g = w->gradient[o][i];
            w->mean[o][i] += 0.1F * (g - w->mean[o][i]);
            w->square[o][i] += 0.01F * (g * g - w->square[o][i]);
            w->value[o][i] -= corrected * w->mean[o][i] / (sqrtf(w->square[o][i]) + 1e-8F);
            w->gradient[o][i] = 0;
        }
}

static float dense(const weights *w, const float *x, int o) {
    float sum = w->value[WIDTH][o];
    for (int i = 0; i < WIDTH; i++)
        sum += w->value[o][i] * x[i];
    return sum;
}

static void dense_backward(weights *w, const float *x, int o, float d_y, float *d_x) {
    w->gradient[WIDTH][o] += d_y;
    for (int i = 0; i < WIDTH; i++) {
        w->gradient[o][i] += d_y * x[i];
        d_x[i] += d_y * w->value[o][i];
    }
}

static void forward(block *b, rows x) {
    for (int p = 0; p < 4; p++)
        check(clattn_buffer_upload(matrices[p].buffer, 0, sizeof head.value,
                                   b->projections[p].value));
    check(clattn_layer_set_weights(b->layer, &on_device));
    check(clattn_buffer_upload(in.buffer, 0, sizeof(rows), x));
    check(clattn_layer_run(b->layer, &in, NULL, &out));
    check(clattn_buffer_download(out.buffer, 0, sizeof(rows), b->attended));
    for (int t = 0; t < FRAMES; t++) {
        for (int c = 0; c < WIDTH; c++)
            b->attended[t][c] += x[t][c];
        for (int c = 0; c < WIDTH; c++)
            b->output[t][c] = b->attended[t][c] + fmaxf(dense(&b->dense, b->attended[t], c), 0);
    }
}

/* `d` is the gradient of the block's output, and becomes that of its input. */
static void backward(block *b, rows d, int step) {
    static rows through;
    for (int t = 0; t < FRAMES; t++) {
        for (int c = 0; c < WIDTH; c++)
            through[t][c] = b->output[t][c] > b->attended[t][c] ? d[t][c] : 0;
        for (int c = 0; c < WIDTH; c++)
            dense_backward(&b->dense, b->attended[t], c, through[t][c], d[t]);
    }
    const clattn_layer_gradients gradients = {sizeof gradients, &out, &in, .weights = &on_device};
    check(clattn_buffer_upload(out.buffer, 0, sizeof(rows), d));
    check(clattn_layer_backward(b->layer, NULL, &gradients));
    check(clattn_buffer_download(in.buffer, 0, sizeof(rows), through));
    for (int i = 0; i < FRAMES * WIDTH; i++)
        d[i / WIDTH][i % WIDTH] += through[i / WIDTH][i % WIDTH];
    for (int p = 0; p < 4; p++) {
        check(clattn_buffer_download(matrices[p].buffer, 0, sizeof head.value,
                                     b->projections[p].gradient));
        update(&b->projections[p], step);
    }
    update(&b->dense, step);
}

/* Runs a fresh sequence. Returns the loss, adds to the count of right labels, and fills `d`. */
static float run_sequence(rows d, int *right) {
    static rows x;
    int symbols[FRAMES + 2] = {0};
    float loss = 0;
    for (int t = 0; t < FRAMES; t++) {
        symbols[t + 1] = (int)(uniform() * SYMBOLS);
        for (int c = 0; c < WIDTH; c++) {
            x[t][c] = (float)(c % SYMBOLS == symbols[t + 1]);
            d[t][c] = 0;
        }
    }
    for (int i = 0; i < BLOCKS; i++)
        forward(&blocks[i], i ? blocks[i - 1].output : x);
    for (int t = 0; t < FRAMES; t++) {
        const float *features = blocks[BLOCKS - 1].output[t];
        const int label = (symbols[t] + symbols[t + 2]) % SYMBOLS;
        float logits[SYMBOLS], peak = -INFINITY, sum = 0;
        for (int s = 0; s < SYMBOLS; s++)
            peak = fmaxf(peak, logits[s] = dense(&head, features, s));
        for (int s = 0; s < SYMBOLS; s++)
            sum += expf(logits[s] - peak);
        for (int s = 0; s < SYMBOLS; s++)
            dense_backward(&head, features, s,
                           (expf(logits[s] - peak) / sum - (float)(s == label)) / FRAMES, d[t]);
        loss += (logf(sum) + peak - logits[label]) / FRAMES;
        *right += logits[label] == peak;
    }
    return loss;
}

static void set_up(clattn_context *context, int64_t window) {
    const clattn_mask mask = {sizeof mask, CLATTN_MASK_WINDOW, .window_left = window,
                              .window_right = window};
    const clattn_attention_desc attention = {sizeof attention,
                                             .heads = HEADS,
                                             .query_count = FRAMES,
                                             .key_dim = WIDTH / HEADS,
                                             .uses = CLATTN_USE_BACKWARD,
                                             .mask = &mask};
    const clattn_linear any = {sizeof any, head.value[0], NULL}; /* Each run sets the real ones. */
    const clattn_layer_desc desc = {sizeof desc, &attention, WIDTH,
                                    WIDTH,       &any,       &any,
                                    &any,        &any,       .flags = CLATTN_LAYER_ROTARY};
    in = out = clattn_tensor_dense(NULL, CLATTN_F32, 1, 1, FRAMES, WIDTH);
    check(clattn_buffer_create(context, sizeof(rows), NULL, &in.buffer));
    check(clattn_buffer_create(context, sizeof(rows), NULL, &out.buffer));
    for (int p = 0; p < 4; p++) {
        matrices[p] = clattn_tensor_dense(NULL, CLATTN_F32, 1, 1, WIDTH, WIDTH);
        check(clattn_buffer_create(context, sizeof head.value, NULL, &matrices[p].buffer));
        biases[p] = clattn_tensor_dense(matrices[p].buffer, CLATTN_F32, 1, 1, 1, WIDTH);
        biases[p].offset = WIDTH * sizeof head.value[0];
        on_device.weight[p] = &matrices[p];
        on_device.bias[p] = &biases[p];
    }
    randomise(&head);
    for (block *b = blocks; b < blocks + BLOCKS; b++) {
        for (int p = 0; p < 4; p++)
            randomise(&b->projections[p]);
        randomise(&b->dense);
        check(clattn_layer_create(context, &desc, &b->layer));
    }
}

int main(int argc, char **argv) {
    static rows d;
    const int held_out = 20;
    int right = 0;
    clattn_context *context;
    check(clattn_context_create(NULL, &context));
    set_up(context, argc > 1 ? strtol(argv[1], NULL, 10) : 2);
    for (int step = 0; step < STEPS; step++) {
        const float loss = run_sequence(d, &right);
        for (int i = BLOCKS - 1; i >= 0; i--)
            backward(&blocks[i], d, step);
        update(&head, step);
        if (step % 50 == 0)
            printf("step %3d: loss %.4f\n", step, loss);
    }
    right = 0;
    for (int i = 0; i < held_out; i++)
        run_sequence(d, &right);
    printf("held-out frames right: %.1f%%\n", 100.0 * right / (held_out * FRAMES));

    for (int i = 0; i < BLOCKS; i++)
        clattn_layer_destroy(blocks[i].layer);
    for (int p = 0; p < 4; p++)
        clattn_buffer_destroy(matrices[p].buffer);
    clattn_buffer_destroy(in.buffer);
    clattn_buffer_destroy(out.buffer);
    clattn_context_destroy(context);
    return 0;
}
