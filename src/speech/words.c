/* An encoder's words: from its decoder's tokens, through the speller, to times from the sound. */
#include <math.h>

#include "speech/encoder.h"

/* A model spells a language that it lacks in one of its own, with about half of its usual
 * confidence. Words are judged in runs, so that one such passage is found in a long recording. */
#define RUN_WORDS 16
#define LEAST_WORDS 6 /* Of a recording's last run. */
#define LEAST_CONFIDENCE 0.62

static void judge_words(clattn_encoder *self, const clattn_word *word) {
    const char *languages = self->desc.model->network.languages;
    cla_reading *r = &self->reading;
    if (word->text) {
        r->run_start = r->words++ ? r->run_start : word->start;
        r->confidence_sum += word->confidence;
    }
    if (word->text ? r->words < RUN_WORDS : r->settled < INT64_MAX || r->words < LEAST_WORDS)
        return;
    if (r->confidence_sum < LEAST_CONFIDENCE * r->words && languages[0] && !self->warning[0])
        snprintf(
            self->warning, sizeof self->warning,
            "the model is unsure of the words at %.0f s: the speech is unclear, or in a language "
            "that the model lacks; it has %s",
            r->run_start, languages);
    r->words = 0;
    r->confidence_sum = 0;
}

/* A model that is told the wrong language may give nothing at all. */
static void judge_absence(clattn_encoder *self, const clattn_word *word) {
    cla_reading *r = &self->reading;
    r->has_words |= word->text != NULL;
    if (r->settled == INT64_MAX && r->has_sound && !r->has_words)
        snprintf(self->warning, sizeof self->warning,
                 "the recording is not silent, but the model finds no words in it; if it has "
                 "speech, check the language");
}

/* Whether all frames up to the end, or up to a flush, have been decoded since the last settling. */
static bool can_settle(const clattn_encoder *self, const cla_recording *recording) {
    const int64_t end = recording->finished ? INT64_MAX : recording->flushed;
    return end > self->reading.settled &&
           (recording->finished || self->reading.frames == cla_frame_count(self->framing, end));
}

/* Gives the refiner what the next piece holds, and says whether there was anything. */
static clattn_status decode_more(clattn_encoder *self, bool *has_moved) {
    const cla_recording *recording = cla_current_recording(&self->recordings);
    cla_decoder *decoder = self->flow.decoder;
    cla_piece *piece;
    CLA_TRY(cla_encoder_peek(self, &piece));
    *has_moved = piece || can_settle(self, recording);
    if (!*has_moved)
        return CLATTN_OK;
    if (piece) {
        CLA_TRY(cla_decoder_spell(decoder, &piece->clip));
        self->reading.has_sound |= piece->cut.is_at_pauses && !piece->cut.is_still;
        self->reading.language =
            self->reading.language ? self->reading.language : piece->clip.language;
    }
    if (!piece || piece->cut.is_at_pauses)
        CLA_TRY(cla_decoder_flush(decoder));
    CLA_TRY(cla_refiner_drain(&self->refiner, decoder->speller));
    if (piece)
        return cla_encoder_pop(self);
    self->reading.settled = recording->finished ? INT64_MAX : recording->flushed;
    cla_refiner_flush(&self->refiner);
    return CLATTN_OK;
}

static clattn_status read_word(clattn_encoder *self, clattn_word *word) {
    cla_sound *sound = &cla_current_recording(&self->recordings)->sound;
    self->refiner.sound = sound;
    for (bool has_moved = true; has_moved && !cla_refiner_take(&self->refiner, word);) {
        CLA_TRY(decode_more(self, &has_moved));
        if (self->desc.output == CLATTN_OUTPUT_WORDS)
            cla_sound_drop(sound, fmin(cla_refiner_oldest(&self->refiner),
                                       (double)cla_flow_oldest(&self->flow) / CLATTN_SAMPLE_RATE));
    }
    judge_words(self, word);
    judge_absence(self, word);
    return CLATTN_OK;
}

clattn_status clattn_encoder_read_word(clattn_encoder *encoder, clattn_word *word) {
    clattn_word found = {.struct_size = sizeof found};
    CLA_TRY(cla_write_struct(word, &found, sizeof found, "the word"));
    CLA_CHECK_USABLE(encoder);
    CLA_REQUIRE(encoder->flow.decoder, "this encoder gives frames, not words");
    CLA_TRY(cla_encoder_note(encoder, read_word(encoder, &found)));
    return cla_write_struct(word, &found, sizeof found, "the word");
}
