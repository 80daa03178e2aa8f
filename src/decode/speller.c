#include "decode/speller.h"

#include <string.h>

#include "base/arith.h"

/* The text of a word that never ends, as from noise, is cut here so that memory stays flat. */
#define LONGEST_WORD_BYTES (1 << 20)

void cla_speller_release(cla_speller *speller) {
    free(speller->text.items);
    free(speller->parts.items);
    cla_word_queue_release(&speller->words);
    *speller = (cla_speller){speller->vocabulary, speller->hotwords, .patience = speller->patience};
}

/* As in the tokenizers library, a run of fallback bytes is UTF-8 or else U+FFFD throughout. */
static clattn_status end_fallback(cla_speller *self) {
    const int64_t count = self->fallback_bytes;
    self->fallback_bytes = 0;
    if (!count || (int64_t)cla_utf8_valid(self->text.items + self->text.count - count) == count)
        return CLATTN_OK;
    self->text.count -= count;
    CLA_RESERVE(self->text, 3 * count + 1);
    for (int64_t i = self->parts.count - count; i < self->parts.count; i++) {
        self->parts.items[i].offset = self->text.count;
        self->text.count += cla_utf8_write(self->text.items + self->text.count, CLA_REPLACEMENT);
    }
    self->text.items[self->text.count] = 0;
    return CLATTN_OK;
}

/* Writes `bytes` of text as UTF-8 on one line, with no space at either end. Returns its length, and
 * its first and last characters. `to` has room for three times as many bytes. */
static size_t tidy(char *to, const char *from, int64_t bytes, uint32_t ends[2]) {
    char *at = to, *end = to;
    for (const char *stop = from + bytes; from < stop;) {
        uint32_t code;
        from += abs(cla_utf8_read(from, &code));
        if (cla_kind_of(code) != CLA_SPACE) {
            ends[0] = at == to ? code : ends[0];
            ends[1] = code;
            end = at += cla_utf8_write(at, code);
        } else if (at == end && at > to) {
            *at++ = ' ';
        }
    }
    return (size_t)(end - to);
}

static bool is_spoken(const cla_word_part *parts, int64_t count) {
    bool spoken = false;
    for (int64_t i = 0; i < count; i++)
        spoken |= !parts[i].is_unspoken;
    return spoken;
}

/* Punctuation may be emitted long after its word, so it counts only where there is nothing else. */
static clattn_word timed_by(const cla_word_part *parts, int64_t count) {
    clattn_word word = {0};
    const bool spoken = is_spoken(parts, count);
    int64_t frames = 0;
    for (int64_t i = 0; i < (spoken ? count : 1); i++) {
        if (spoken && parts[i].is_unspoken)
            continue;
        word.start = frames ? word.start : cla_seconds_of(parts[i].start);
        word.end = cla_seconds_of(parts[i].end);
        word.confidence += parts[i].probability_sum;
        frames += parts[i].frames;
    }
    word.confidence /= (double)frames;
    return word;
}

static clattn_status respell(cla_speller *self, bool last) {
    return cla_phrases_respell(cla_hotwords_phrases(self->hotwords), &self->words, &self->held,
                               last);
}

static clattn_status queue_word(cla_speller *self, int64_t bytes, int64_t part_count) {
    CLA_RESERVE(self->text, 3 * bytes + 2);
    char *tidied = self->text.items + self->text.count + 1;
    uint32_t ends[2] = {0};
    const size_t length = tidy(tidied, self->text.items, bytes, ends);
    if (!length)
        return CLATTN_OK;
    clattn_word word = timed_by(self->parts.items, part_count);
    word.text = tidied;
    word.joined = self->divider ? self->divider != CLA_BY_SPACE
                                : self->after_unspaced && cla_is_unspaced(ends[0]);
    /* Live input completes a word at a pause, which may be before its punctuation has come. */
    word.joined |=
        self->follows_word && !self->divider && !is_spoken(self->parts.items, part_count);
    self->follows_word = true;
    self->after_unspaced = cla_is_unspaced(ends[1]);
    CLA_TRY(cla_word_queue_push(&self->words, word, length));
    if (!self->hotwords)
        return CLATTN_OK;
    self->held++;
    return respell(self, false);
}

/* Makes a word of the first bytes and parts. What is left follows `divider`. */
static clattn_status cut(cla_speller *self, int64_t bytes, int64_t part_count,
                         cla_divider divider) {
    CLA_TRY(queue_word(self, bytes, part_count));
    self->divider = divider;
    self->text.count -= bytes;
    self->parts.count -= part_count;
    self->scanned -= bytes;
    memmove(self->text.items, self->text.items + bytes, (size_t)self->text.count + 1);
    for (int64_t i = 0; i < self->parts.count; i++) {
        self->parts.items[i] = self->parts.items[part_count + i];
        self->parts.items[i].offset = cla_max(self->parts.items[i].offset - bytes, 0);
    }
    return CLATTN_OK;
}

/* Each word needs a token of its own for its times, and a token's letters stay together. */
static clattn_status offer_cut(cla_speller *self, int64_t start, int64_t after_letter,
                               cla_divider divider) {
    int64_t part = self->parts.count - 1;
    while (self->parts.items[part].offset > start)
        part--;
    return self->parts.items[part].offset >= after_letter && part > 0
               ? cut(self, start, part, divider)
               : CLATTN_OK;
}

/* Looks for the starts of words in the whole characters that have not been scanned. */
static clattn_status scan(cla_speller *self) {
    while (self->scanned < self->text.count - self->fallback_bytes) {
        const int64_t at = self->scanned;
        uint32_t code;
        const int length = cla_utf8_read(self->text.items + at, &code);
        if (length < 0 && at - length == self->text.count)
            break;
        size_t opening;
        const int64_t after_letter = at - self->since_letter;
        const cla_divider divider = cla_scan_words(&self->scanner, code, &opening);
        self->scanned += abs(length);
        self->since_letter = cla_kind_of(code) <= CLA_SIGN ? 0 : self->since_letter + abs(length);
        if (divider)
            CLA_TRY(offer_cut(self, at - (int64_t)opening, after_letter, divider));
    }
    return CLATTN_OK;
}

static clattn_status end_word(cla_speller *self, cla_divider divider) {
    if (!self->text.count)
        return CLATTN_OK;
    CLA_TRY(end_fallback(self));
    CLA_TRY(scan(self));
    CLA_TRY(cut(self, self->text.count, self->parts.count, divider));
    self->scanned = self->since_letter = 0;
    self->scanner = (cla_word_scanner){0};
    return CLATTN_OK;
}

static clattn_status append(cla_speller *self, const cla_spelling *spelling,
                            cla_timed_token token) {
    const int64_t added = (int64_t)strlen(spelling->text);
    if (!spelling->is_byte)
        CLA_TRY(end_fallback(self));
    CLA_APPEND(self->parts, (cla_word_part){self->text.count, token.start, token.end, 1,
                                            token.probability, spelling->is_unspoken});
    CLA_RESERVE(self->text, added + 1);
    memcpy(self->text.items + self->text.count, spelling->text, (size_t)added + 1);
    self->text.count += added;
    self->fallback_bytes += spelling->is_byte;
    return scan(self);
}

clattn_status cla_speller_add(cla_speller *speller, cla_timed_token token) {
    if (token.id < 0 || token.id >= speller->vocabulary->count)
        return cla_speller_wait(speller, token.end);
    const cla_spelling *spelling = &speller->vocabulary->spellings[token.id];
    CLA_TRY(cla_speller_wait(speller, token.start));
    if (!token.repeats && (spelling->starts_word || speller->text.count > LONGEST_WORD_BYTES)) {
        CLA_TRY(end_word(speller, CLA_BY_SPACE));
        speller->follows_word = false;
    }
    if (!*spelling->text)
        return cla_speller_wait(speller, token.end);
    if (!token.repeats)
        return append(speller, spelling, token);
    if (speller->parts.count) {
        cla_word_part *last = &speller->parts.items[speller->parts.count - 1];
        last->end = token.end;
        last->frames++;
        last->probability_sum += token.probability;
    }
    return CLATTN_OK;
}

clattn_status cla_speller_wait(cla_speller *speller, int64_t sample) {
    const int64_t before = speller->now;
    speller->now = cla_max(before, sample);
    int64_t last = speller->parts.count - 1;
    while (last > 0 && speller->parts.items[last].is_unspoken)
        last--;
    if (!speller->patience || sample <= before || (last < 0 && !speller->held))
        return CLATTN_OK;
    const cla_word_queue *words = &speller->words;
    const double end = last < 0 ? words->words.items[words->words.count - 1].end
                                : cla_seconds_of(speller->parts.items[last].end);
    return cla_seconds_of(sample - speller->patience) >= end ? cla_speller_flush(speller)
                                                             : CLATTN_OK;
}

clattn_status cla_speller_flush(cla_speller *speller) {
    CLA_TRY(end_word(speller, CLA_NO_DIVIDER));
    speller->divider = CLA_NO_DIVIDER;
    return speller->held ? respell(speller, true) : CLATTN_OK;
}

bool cla_speller_take(cla_speller *speller, clattn_word *word) {
    if (cla_word_queue_count(&speller->words) == speller->held)
        return false;
    *word = cla_word_queue_take(&speller->words);
    return true;
}

double cla_speller_horizon(const cla_speller *speller) {
    if (cla_word_queue_count(&speller->words))
        return cla_word_queue_at(&speller->words, 0)->start;
    return cla_seconds_of(speller->parts.count ? speller->parts.items[0].start : speller->now);
}
