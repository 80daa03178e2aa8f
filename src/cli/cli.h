/* The program's commands and options. */
#ifndef CLI_H
#define CLI_H

#include "clattn/clattn_pipeline.h"
#include "formats/edges.h"

/* A status of the program alone: wrong usage, which exits with 2. */
#define CLI_USAGE ((clattn_status)15)
#define CHECK_USAGE(condition, ...) CLA_CHECK(condition, CLI_USAGE, __VA_ARGS__)

static inline clattn_status as_usage(clattn_status status) {
    return status == CLATTN_ERROR_ARGUMENT ? CLI_USAGE : status;
}

#define MAX_TASK_OPTIONS 64

enum {
    DEVICES = 1,
    TRANSCRIBE = 2,
    ENCODE = 4,
    FEATURES = 8,
    ATTEND = 16,
    LAYER = 32,
    TUNE = 64,
    ALIGN = 128,
    SEGMENT = 256,
    MODELS = TRANSCRIBE | ENCODE | ALIGN | SEGMENT,
    AUDIO = MODELS | FEATURES,
    ARRAYS = ATTEND | LAYER
};

/* Identifier, name, value (NULL for a switch), commands, help. The commands on audio also take
 * their task's options, which clattn_task_option() lists. */
/* clang-format off */
#define EACH_OPTION(X) \
    X(OUTPUT, "output", "FILE", ARRAYS, "where the result goes; also -o") \
    X(MODEL, "model", "DIR|ORG/NAME", MODELS, "a Hugging Face folder, or a name on its hub (needed by encode; else Granite Speech)") \
    X(PRECISION, "precision", "32|16|8", MODELS | LAYER, "the least bits in a matrix product (default: 32; to transcribe, align or segment, the fastest)") \
    X(TEXT, "text", "FILE", SEGMENT, "what was said, as plain text, subtitles or a TextGrid (default: the model's words)") \
    X(POOL, "pool", "mean", LAYER, "one vector for each sequence") \
    X(DTYPE, "dtype", "f32|f16|bf16", ATTEND, "to compute in (default: f16 if all inputs are, else f32)") \
    X(WEIGHTS, "weights", "W.safetensors", LAYER, "q_proj, k_proj, v_proj and perhaps out_proj") \
    X(HEADS, "heads", "N", LAYER, "query heads") \
    X(IN_OUT, "in-out", NULL, LAYER, "weights are [in, out], y = x W + b (default: y = x W^T + b)") \
    X(POSITIONS, "positions", "KIND", LAYER, "sinusoidal, rotary or rotary-pairs") \
    X(POSITION_BASE, "position-base", "B", LAYER, "default: 10000") \
    X(CAUSAL, "causal", NULL, ARRAYS, "keys up to the query's position") \
    X(WINDOW, "window", "L[,R]", ARRAYS, "keys on each side; -1 for all") \
    X(DILATION, "dilation", "D", ARRAYS, "the window's keys are D apart") \
    X(CHUNK, "chunk", "SIZE[,LEFT]", ARRAYS, "the query's chunk and LEFT before it (default: all)") \
    X(GLOBAL, "global", "N", ARRAYS, "the first N positions see and are seen by all") \
    X(GRID, "grid", "HxW", ARRAYS, "positions are pixels") \
    X(RADIUS, "radius", "R", ARRAYS, "of a pixel's neighbourhood") \
    X(QUERY_OFFSET, "query-offset", "N", ARRAYS, "query i stands at position i + N") \
    X(QUERY_OFFSETS, "query-offsets", "A,B,...", ATTEND, "added to that, for each batch item or packed sequence") \
    X(KV_LENGTHS, "kv-lengths", "A,B,...", ARRAYS, "keys in each batch item") \
    X(QUERY_STARTS, "query-starts", "0,A,...", ARRAYS, "where packed sequences start, and the end") \
    X(KEY_STARTS, "key-starts", "0,A,...", ATTEND, "likewise for keys (default: as the queries)") \
    X(BLOCK_TABLE, "block-table", "T.npy", ATTEND, "[batch, entry]: each item's pages; K and V are [page, head, row, channel]") \
    X(MASK, "mask", "M.npy", ARRAYS, "booleans that broadcast; true means visible") \
    X(GRAPH, "graph", "FILE", ARRAYS, "Matrix Market, `src dst` lines or edge_index .npy") \
    X(UNDIRECTED, "undirected", NULL, ARRAYS, "add the missing reverse edges") \
    X(SELF_LOOPS, "self-loops", NULL, ARRAYS, "add the missing self-loops") \
    X(RELABEL, "relabel", NULL, ARRAYS, "number sparse node ids in ascending order") \
    X(SCALE, "scale", "S", ARRAYS, "default: 1 / sqrt(key size), or 1 for additive scores") \
    X(SOFTCAP, "softcap", "C", ARRAYS, "scores become C tanh(score / C)") \
    X(BIAS, "bias", "B.npy", ARRAYS, "added to the scores; it broadcasts") \
    X(ALIBI, "alibi", NULL, ARRAYS, "ALiBi with the usual slopes") \
    X(SLOPES, "slopes", "S.npy", ARRAYS, "ALiBi with these, [head] or [batch, head]") \
    X(DISTANCE_BIAS, "distance-bias", "T.npy", ARRAYS, "[head, row]: a bias for each key position less query position") \
    X(DISTANCE_KEYS, "distance-keys", "R.npy", ARRAYS, "[head, row, channel]: Conformer's vector for each") \
    X(DISTANCE_QUERY, "distance-query", "Q.npy", ATTEND, "what multiplies those vectors (default: Q)") \
    X(DISTANCE_ORIGIN, "distance-origin", "N", ARRAYS, "the row for distance 0 (default: the middle)") \
    X(SCORE, "score", "dot|additive|gatv2", ARRAYS, "q . k, w . tanh(q + k) or w . leaky_relu(q + k)") \
    X(SCORE_VECTOR, "score-vector", "W.npy", ARRAYS, "[head, channel]: their w") \
    X(NEGATIVE_SLOPE, "negative-slope", "A", ARRAYS, "of the leaky ReLU (default: 0.2)") \
    X(EDGE_BIAS, "edge-bias", "E.npy", ARRAYS, "[edge], [head, edge] or [batch, head, edge]") \
    X(SINKS, "sinks", "S.npy", ATTEND, "[head]: a logit that joins each softmax and has no value") \
    X(DROPOUT, "dropout", "P", ATTEND, "the chance that a weight is dropped") \
    X(SEED, "seed", "N[,COUNTER]", ATTEND, "of the dropout (default: 0,0)") \
    X(LSE, "lse", "FILE", ATTEND, "also write each query's log-sum-exp") \
    X(EDGE_WEIGHTS, "edge-weights", "FILE", ATTEND, "also write each edge's attention weight") \
    X(HEATMAP, "heatmap", "FILE.png", ATTEND, "also draw the weights") \
    X(GRAD, "grad", "DO.npy", ATTEND, "also write OUT.dq.npy, OUT.dk.npy, OUT.dv.npy and, with --sinks, OUT.dsinks.npy") \
    X(KERNEL, "kernel", "NAME", ARRAYS, "force a variant that `clattn devices` lists") \
    X(REPEAT, "repeat", "N", ARRAYS, "run N times and report the median") \
    X(CHECK, "check", NULL, DEVICES, "check every kernel, and print a report for a bug tracker") \
    X(SECONDS, "seconds", "N", TUNE, "the most time to spend (default: 300)") \
    X(DEVICE, "device", "DEVICE", ~0, "a number, cpu, gpu or a part of a name; also CLATTN_DEVICE") \
    X(HELP, "help", NULL, ~0, "show this")
/* clang-format on */

#define AS_OPTION_ID(id, ...) OPT_##id,

typedef enum option_id {
    EACH_OPTION(AS_OPTION_ID) OPTION_COUNT
} option_id;

typedef struct arguments {
    int command;
    const char *values[OPTION_COUNT]; /* NULL if not given; "" for a switch. */
    clattn_option task_options[MAX_TASK_OPTIONS];
    int task_option_count;
    char layers[1024]; /* The values of a repeated --layer, joined. */
    char **files;
    int file_count;
} arguments;

/* Of a command on audio. */
clattn_task command_task(int command);

/* The value of a task's option: NULL if it was not given. */
const char *task_value(const arguments *args, const char *name);

/* Whether an option names a file that `attend` or `layer` reads. */
bool option_is_input(option_id id);

const char *option_name(option_id id);
void print_options(int command);

/* `argv[0]` is the command's name. */
clattn_status parse_arguments(arguments *args, int argc, char **argv);

/* These leave their result alone if the option was not given. */
clattn_status option_integer(const arguments *args, option_id id, int64_t least, int64_t *value);
clattn_status option_real(const arguments *args, option_id id, double *value);

/* From `fewest` to `*count` integers between separators. Sets `*count` to how many there are. */
clattn_status option_integers(const arguments *args, option_id id, char separator, int64_t least,
                              int fewest, int64_t *values, int *count);

/* The index of the value in `choices`, which are separated by '|'. */
clattn_status option_choice(const arguments *args, option_id id, const char *choices, int *index);

clattn_status option_precision(const arguments *args, int64_t *bits);

/* Reads --graph, and applies the options that change its edges. */
clattn_status option_graph(const arguments *args, int64_t query_count, int64_t key_count,
                           edge_list *edges);

/* Wrong usage if `id` is given without `needed`. */
clattn_status option_needs(const arguments *args, option_id id, option_id needed);

clattn_status open_context(const char *device, clattn_context **context);

clattn_status run_devices(const arguments *args);
clattn_status run_speech(const arguments *args);
clattn_status run_attend(const arguments *args);
clattn_status run_layer(const arguments *args);
clattn_status run_tune(const arguments *args);

#endif
