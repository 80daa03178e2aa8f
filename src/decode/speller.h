/* From any decoder's timed tokens to words, in any script. */
#ifndef CLA_SPELLER_H
#define CLA_SPELLER_H

#include "decode/hotwords.h"
#include "decode/unicode.h"
#include "decode/word_queue.h"

typedef struct cla_timed_token {
    int64_t id;
    int64_t start, end; /* Samples from the recording's start, in which the model emitted it. */
    double probability;
    bool repeats; /* It is one more frame of the token before, as in CTC, and spells nothing. */
} cla_timed_token;

/* A token of the word that is being spelled. */
typedef struct cla_word_part {
    int64_t offset; /* In the word's bytes. */
    int64_t start, end, frames;
    double probability_sum;
    bool is_unspoken;
} cla_word_part;

/* Set the first three fields, and leave the rest zero. */
typedef struct cla_speller {
    const cla_vocabulary *vocabulary;
    const cla_hotwords
        *hotwords; /* May be NULL. Their words are respelled as the user gave them. */
    /* A word is complete after this many samples without a token. With 0 it waits for the next word
     * or delimiter, which is how a tokenizer decodes. */
    int64_t patience;

    CLA_LIST(char) text;
    CLA_LIST(cla_word_part) parts;
    int64_t fallback_bytes; /* At the end of the text, from tokens of one byte. */
    int64_t scanned;        /* Bytes that the scanner has seen. */
    int64_t since_letter;   /* Of those, the bytes after the last letter or sign. */
    cla_word_scanner scanner;
    cla_divider divider; /* Before the word. None means a pause, or the start of a clip. */
    bool after_unspaced; /* The last word ended in a script without spaces. */
    bool follows_word;   /* A word has been made, and no token has begun another since. */
    int64_t now;         /* No more tokens start before this sample. */

    cla_word_queue words;
    int64_t held; /* So many of the newest words may be the start of a hotword. */
} cla_speller;

/* Frees its memory and forgets the recording. The first three fields stay. */
void cla_speller_release(cla_speller *speller);

/* Takes the next token. Blanks and special tokens spell nothing, and may be left out. */
clattn_status cla_speller_add(cla_speller *speller, cla_timed_token token);

/* Promises that no more tokens start before this sample, which may complete a word. */
clattn_status cla_speller_wait(cla_speller *speller, int64_t sample);

/* Completes all words: at the end of a clip or a recording, or at a flush. More tokens may follow.
 */
clattn_status cla_speller_flush(cla_speller *speller);

/* Hands over the next complete word, if there is one. Its times are those of its tokens, and its
 * confidence is their mean probability. Its text is UTF-8, and lasts until the next token. */
bool cla_speller_take(cla_speller *speller, clattn_word *word);

/* No word that has yet to be taken starts before these seconds. */
double cla_speller_horizon(const cla_speller *speller);

#endif
