/** @file
 * clattn_speech: samples in, frames or words out. The conventions are those of clattn.h.
 *
 * Push samples, finish, and read until nothing comes. Pushing only stores samples; reading does the
 * work, a piece at a time. So read between pushes to keep memory flat. One device, driver, version
 * and tuning file give the same bytes however the samples arrive. */
#ifndef CLATTN_SPEECH_H
#define CLATTN_SPEECH_H

#include "clattn/clattn.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Samples per second. They are mono, with full scale at -1 and 1. */
#define CLATTN_SAMPLE_RATE 16000

/* Models */

/** Weights on the device. Threads may share a model. Destroy it after its encoders. */
typedef struct clattn_model clattn_model;

/** For clattn_model_desc.precision: the fastest that keeps the model's word errors. */
#define CLATTN_PRECISION_FASTEST (-1)

/** Bits of clattn_model_desc.flags. */
enum clattn_model_flags {
    /** Leaves out Whisper's decoder. Such a model gives hidden states alone, and has no tokens. */
    CLATTN_MODEL_NO_DECODER = 1
};

/** Options of a model. */
typedef struct clattn_model_desc {
    size_t struct_size;
    /** A Hugging Face folder with safetensors weights: Granite Speech CTC, Parakeet, Whisper,
     * wav2vec2 or HuBERT. */
    const char *folder;
    /** The least number of bits that a matrix product's inputs may have: 32, 16 or 8. Sums, norms
     * and softmax keep 32. Default: 32. */
    int64_t precision;
    uint64_t flags; /**< Bits of clattn_model_flags. */
} clattn_model_desc;

/** Loads a model, and packs its weights for the device. */
CLATTN_API clattn_status clattn_model_create(clattn_context *context, const clattn_model_desc *desc,
                                             clattn_model **model);

/** The same, with the default options. */
CLATTN_API clattn_status clattn_model_load(clattn_context *context, const char *folder,
                                           clattn_model **model);

/** What a model is. */
typedef struct clattn_model_info {
    size_t struct_size;
    const char *architecture;  /**< Its `model_type` in config.json. */
    int64_t precision;         /**< 32, 16 or 8. */
    int64_t samples_per_frame; /**< Of its last layer. */
    int64_t layer_count;       /**< Hidden states are numbered from 0 to this. */
    int64_t width;             /**< Of its hidden states. */
    int64_t token_count;       /**< 0 if it gives no words. */
    int64_t blank_token;
    /** The codes of its languages with spaces between, such as "en fr". Empty if it does not tell.
     */
    const char *languages;
} clattn_model_info;

/** Describes a model. */
CLATTN_API clattn_status clattn_model_get_info(const clattn_model *model, clattn_model_info *info);

/** A token as the model's vocabulary writes it, or NULL if there is none of that number. */
CLATTN_API const char *clattn_model_token(const clattn_model *model, int64_t token);

/** Frees a model. */
CLATTN_API void clattn_model_destroy(clattn_model *model);

/* Encoders */

/** What an encoder gives. */
typedef enum clattn_output {
    CLATTN_OUTPUT_HIDDEN = 0,       /**< A model's hidden states. */
    CLATTN_OUTPUT_LOG_PROBS = 1,    /**< The natural log-probabilities of its CTC tokens. */
    CLATTN_OUTPUT_WORDS = 2,        /**< Words, through clattn_encoder_read_word(). */
    CLATTN_OUTPUT_WHISPER_MELS = 3, /**< Whisper's log-mel frames, with no model. */
    CLATTN_OUTPUT_KALDI_MELS = 4,   /**< Kaldi's log-mel frames, with no model. */
    CLATTN_OUTPUT_ALIGNMENT = 5     /**< What an aligner needs, through clattn_aligner_read(). */
} clattn_output;

/** Bits of clattn_encoder_desc.flags. */
enum clattn_encoder_flags {
    CLATTN_ENCODER_FULL_CONTEXT = 1, /**< The model as trained; memory grows with the length. */
    CLATTN_ENCODER_LAYER = 2,        /**< Stop at `layer`. */
    CLATTN_ENCODER_TRANSLATE = 4     /**< Give words in English, where the model can. */
};

/** Options of an encoder. Give at most one of full context, `context_seconds` and `delay_seconds`.
 * With none, a recording of up to 30 s has full context and a longer one has 10 s, or 20.48 s with
 * Parakeet. Granite always has the bounded mask that it was trained with. With none, words come
 * from clips that are cut at pauses, for every model that then loses fewer. */
typedef struct clattn_encoder_desc {
    size_t struct_size;
    const clattn_model *model;
    clattn_output output;
    uint32_t flags;         /**< Bits of clattn_encoder_flags. */
    int64_t layer;          /**< As in transformers' `hidden_states[layer]`. */
    double context_seconds; /**< How far each layer sees on each side. */
    double delay_seconds; /**< For live input: the longest that a frame waits for later samples. */
    int64_t mel_count;    /**< For log-mel frames. Default: 80. */
    /** Frame `link_targets[e]` also attends to frame `link_sources[e]`, in every layer. The arrays
     * are copied. With links, memory grows with the length. */
    int64_t link_count;
    const int64_t *link_sources;
    const int64_t *link_targets;
    /** Hidden states to keep beside the output, for clattn_encoder_read_layer(). They are numbered
     * like `layer`, and none may come after it. The array is copied. */
    int64_t kept_layer_count;
    const int64_t *kept_layers;
    /** For words: the code of the speech's language, such as "fr". A model that lacks it is
     * refused. Default: the model finds out. */
    const char *language;
    /** For words: names and jargon to favour, as UTF-8 with a word or phrase on each line. They
     * come out as they are spelt here. */
    const char *hotwords;
    int64_t beam_count; /**< For Whisper's words: 1 to 16. Default: 1, a greedy search. */
} clattn_encoder_desc;

/** Takes one recording after another through a model. It serves one thread at a time. */
typedef struct clattn_encoder clattn_encoder;

/** Starts a recording. */
CLATTN_API clattn_status clattn_encoder_create(clattn_context *context,
                                               const clattn_encoder_desc *desc,
                                               clattn_encoder **encoder);

/** Frees an encoder, finished or not. */
CLATTN_API void clattn_encoder_destroy(clattn_encoder *encoder);

/** Forgets the recording, or a failure, and starts a new one. Kernels and memory are kept. */
CLATTN_API clattn_status clattn_encoder_reset(clattn_encoder *encoder);

/** The shape of an encoder's output, and how far it has come. */
typedef struct clattn_encoder_info {
    size_t struct_size;
    int64_t width;             /**< Floats in a frame. */
    int64_t samples_per_frame; /**< Frame `n` starts at sample `n * samples_per_frame`. */
    int64_t frames_read;       /**< As frames, or on the way to words. */
    double progress_seconds;   /**< The work done so far, in seconds of the recording. */
    int64_t least_samples;     /**< The shortest recording that gives a frame. */
    int64_t wants_survey;      /**< 1 if clattn_encoder_survey() has an effect, else 0. */
    const char *language;      /**< The code of the words' language, or NULL if it is not known. */
    /** Once all words have been read: a reason to doubt them, or NULL. It lasts until the next
     * recording. */
    const char *warning;
} clattn_encoder_info;

/** Describes an encoder. */
CLATTN_API clattn_status clattn_encoder_get_info(const clattn_encoder *encoder,
                                                 clattn_encoder_info *info);

/** Shows the encoder the recording's next samples ahead of time. Granite limits its features to a
 * range below the whole recording's loudest value. To get exactly that for more than 30 s, survey
 * all samples before pushing the first; otherwise the loudest value so far stands in. */
CLATTN_API clattn_status clattn_encoder_survey(clattn_encoder *encoder, const float *samples,
                                               int64_t count);

/** Appends samples. If one is not finite, none is taken. */
CLATTN_API clattn_status clattn_encoder_push(clattn_encoder *encoder, const float *samples,
                                             int64_t count);

/** For live input in overlapping clips, as to Granite: makes all frames and words of the samples so
 * far ready to read, without their look-ahead. The recording goes on. Other encoders give
 * CLATTN_ERROR_UNSUPPORTED. */
CLATTN_API clattn_status clattn_encoder_flush(clattn_encoder *encoder);

/** Ends the recording. It fails if that is too short for one frame. */
CLATTN_API clattn_status clattn_encoder_finish(clattn_encoder *encoder);

/** Computes up to `capacity` frames. A `count` of 0 means that more samples are needed or, after
 * the finish, that all frames have been read. After a failure, reset or destroy the encoder. */
CLATTN_API clattn_status clattn_encoder_read(clattn_encoder *encoder, float *frames,
                                             int64_t capacity, int64_t *count);

/** Takes up to `capacity` frames of a kept layer, each of the model's width. It computes nothing:
 * they gather in memory as the output is read, so take them in between. Granite's layers 0 and 1
 * have four times and twice the frames of the others. */
CLATTN_API clattn_status clattn_encoder_read_layer(clattn_encoder *encoder, int64_t layer,
                                                   float *frames, int64_t capacity, int64_t *count);

/** Resets the encoder and gives it `count` whole recordings, which it copies. Reads then give the
 * first one's output. Short ones share the device's work, and each gets the bytes that it would get
 * alone, surveyed. If one is too short or not finite, nothing changes. */
CLATTN_API clattn_status clattn_encoder_batch(clattn_encoder *encoder,
                                              const float *const *recordings,
                                              const int64_t *lengths, int64_t count);

/** Moves on to the batch's next recording, whether or not this one has been read to its end. */
CLATTN_API clattn_status clattn_encoder_next(clattn_encoder *encoder);

/** A word of a transcript. */
typedef struct clattn_word {
    size_t struct_size;
    const char *text;  /**< UTF-8, valid until the encoder's next call; NULL for no word. */
    double start, end; /**< Seconds from the recording's start. */
    double confidence; /**< The mean probability of its tokens' frames. */
    int64_t joined;    /**< 1 if no space stands before it, as after a dash or in Japanese. */
} clattn_word;

/** Computes the next word. No word means what a count of 0 means for frames. */
CLATTN_API clattn_status clattn_encoder_read_word(clattn_encoder *encoder, clattn_word *word);

#ifdef __cplusplus
}
#endif

#endif
