/* The options of every task: their one table, and what a job's values mean. */
#ifndef PIPELINE_SETTINGS_H
#define PIPELINE_SETTINGS_H

#include "clattn/clattn_pipeline.h"
#include "formats/transcript.h"
#include "formats/utterances.h"

#define MAX_LAYERS 257 /* That an encoder keeps. */

/* Identifier, name, value (NULL for a switch), kind, tasks, help. */
/* clang-format off */
#define EACH_SETTING(X) \
    X(OUTPUT, "output", "FILE", PLACE, ALL, "where the result goes; also -o") \
    X(LANGUAGE, "language", "CODE", RESULT, TRANSCRIBE | ALIGN | SEGMENT, "of the speech, such as ko; without --model, it also chooses a model that has it") \
    X(TRANSLATE, "translate", NULL, RESULT, TRANSCRIBE, "give the words in English, with a Whisper model that can") \
    X(BEAMS, "beams", "N", RESULT, TRANSCRIBE | ALIGN | SEGMENT, "of Whisper's search (default: 1, which is greedy)") \
    X(HOTWORDS, "hotwords", "FILE", RESULT, TRANSCRIBE | SEGMENT, "names and jargon to favour, a word or phrase on each line") \
    X(CONTEXT, "context", "SECONDS|full", RESULT, MODELS, "each layer's reach on each side (default: the model's best)") \
    X(DELAY, "delay", "SECONDS", RESULT, MODELS, "for live input, the longest wait for a frame (default for -: 4)") \
    X(FORMAT, "format", "FORMAT", SAVING, TRANSCRIBE | ALIGN, "txt, json, srt, vtt, ass, ctm or textgrid (default: by the output's name, else txt; for align, json)") \
    X(CORPUS_FORMAT, "format", "nemo|lhotse|kaldi", SAVING, SEGMENT, "JSON lines of rows or of cuts, or a data folder (default: nemo)") \
    X(NO_TEXT, "no-text", NULL, RESULT, SEGMENT, "use the model's words even where a manifest has a text") \
    X(MIN_SECONDS, "min-seconds", "S", RESULT, SEGMENT, "a segment's least length (default: 1)") \
    X(MAX_SECONDS, "max-seconds", "S", RESULT, SEGMENT, "its greatest length (default: 20)") \
    X(PADDING, "padding", "S", RESULT, SEGMENT, "at each end, as far as the pause allows (default: 0.2)") \
    X(MIN_SCORE, "min-score", "P", RESULT, SEGMENT, "leave out segments that score less (default: 0.6)") \
    X(CLIPS, "clips", "DIR", SAVING, SEGMENT, "write each segment as a WAV file there, and name those in the rows") \
    X(CLIP_RATE, "clip-rate", "source|HZ", SAVING, SEGMENT, "the clips' sample rate (default: 16000)") \
    X(SPEAKERS, "speakers", "FILE.rttm", RESULT, TRANSCRIBE | ALIGN | SEGMENT, "who spoke when; words and segments then carry their speaker") \
    X(LAYER, "layer", "N[,N...]|all", RESULT, ENCODE, "hidden_states[N]; several give [layers, frames, width]") \
    X(WORDS, "words", "FORMAT", RESULT, ENCODE, "also write a transcript, as OUT.txt, OUT.json and so on") \
    X(LOG_PROBS, "log-probs", NULL, RESULT, ENCODE, "write CTC log-probabilities") \
    X(KIND, "kind", "whisper|kaldi", RESULT, FEATURES, "the convention (default: whisper)") \
    X(MELS, "mels", "N", RESULT, FEATURES, "default: 80") \
    X(POOL, "pool", "mean", RESULT, ARRAYS, "one vector for each recording") \
    X(DTYPE, "dtype", "f32|f16", SAVING, ARRAYS, "default: f32") \
    X(CHANNEL, "channel", "N", RESULT, ALL, "one channel, from 0 (default: a mix of all); transcribe also takes `each`") \
    X(TRACK, "track", "N", RESULT, ALL, "one of several audio tracks, from 0") \
    X(STRICT, "strict", NULL, RESULT, ALL, "refuse damaged audio (default: silence stands in, with a warning)") \
    X(MANIFEST, "manifest", "LIST", PLACE, ALL, "a folder, a list of paths, a table, a Kaldi data folder or JSON lines") \
    X(OUT_DIR, "out-dir", "DIR", PLACE, ALL, "where a manifest's results go; finished ones are skipped") \
    X(SHARD, "shard", "I/N", PLACE, ALL, "every Nth entry of the manifest, from entry I (from 0)") \
    X(GRAPH, "graph", "FILE", RESULT, MODELS, "links between frames: Matrix Market, `src dst` lines or edge_index .npy") \
    X(UNDIRECTED, "undirected", NULL, RESULT, MODELS, "add the missing reverse links")
/* clang-format on */

#define AS_SETTING_ID(id, ...) SET_##id,

typedef enum setting_id {
    EACH_SETTING(AS_SETTING_ID) SETTING_COUNT
} setting_id;

typedef struct settings {
    clattn_task task;
    const char *given[SETTING_COUNT]; /* NULL if not given; "" for a switch. */

    /* What settings_parse() makes of those. */
    clattn_encoder_desc encoder; /* Without what depends on the model or on a file. */
    char language[4];
    audio_options audio;
    bool each_channel;
    int64_t layers[MAX_LAYERS]; /* As asked for. None if that was `all`. */
    int layer_count;
    clattn_segment_desc segments;
    int64_t shard, shard_count;
    transcript_format format;
    utterance_format corpus_format;
    int clip_rate; /* As in audio_options. */
    int float_bytes;
} settings;

/* Takes a list of options into `given`, which then borrows their values. With `saving`, only those
 * of that kind are allowed, and they hold over what `given` has. */
clattn_status settings_take(settings *self, const clattn_option *options, int64_t count,
                            bool saving);

clattn_status settings_parse(settings *self);

/* Gives live input its default delay, unless an option says how far the model sees. */
void settings_go_live(settings *self);

/* Checks that the results have one place to go, or none if the caller `takes` them. */
clattn_status settings_check_place(const settings *self, const clattn_job *job, bool takes);

/* Checks that all options concern the model, as those of pushed samples must. */
clattn_status settings_check_live(const settings *self);

/* Whether an option names a file that the job reads. */
bool setting_is_input(setting_id id);

bool setting_shapes_result(setting_id id);

/* Whether an option still counts when a result is saved. */
bool setting_is_saved(setting_id id);

static inline bool task_gives_arrays(clattn_task task) {
    return task == CLATTN_TASK_ENCODE || task == CLATTN_TASK_FEATURES;
}

static inline bool task_aligns(clattn_task task) {
    return task == CLATTN_TASK_ALIGN || task == CLATTN_TASK_SEGMENT;
}

/* The RTTM file that counts for a recording, or NULL. A row's own holds over the option's. */
static inline const char *speakers_path_of(const settings *self, const recording *item) {
    return item->speakers_path && !task_gives_arrays(self->task) ? item->speakers_path
                                                                 : self->given[SET_SPEAKERS];
}

const char *task_name(clattn_task task);

#endif
