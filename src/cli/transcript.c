#include "cli/transcript.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

#include "cli/output.h"

/* The usual limits of subtitles. A longer pause than this also ends a cue. */
#define LINE_CHARACTERS 42
#define CUE_LINES 2
#define CUE_SECONDS 6
#define PAUSE_SECONDS 0.8

#define CHECK_MEMORY(condition)                                                                    \
    CLA_CHECK(condition, CLATTN_ERROR_MEMORY, "out of memory for the transcript")

void transcript_release(transcript *t) {
    if (t->held)
        fclose(t->held);
    free(t->text);
    t->held = NULL;
    t->text = NULL;
}

static clattn_status start_holding(transcript *t) {
    if (!t->held)
        t->held = open_memstream(&t->text, &t->text_bytes);
    CHECK_MEMORY(t->held);
    return CLATTN_OK;
}

static clattn_status write_json(FILE *file, json_t *value) {
    CHECK_MEMORY(value);
    json_dumpf(value, file, JSON_ENCODE_ANY | JSON_REAL_PRECISION(10));
    json_decref(value);
    return CLATTN_OK;
}

static clattn_status add_json(transcript *t, const clattn_word *word) {
    CLA_TRY(start_holding(t));
    fprintf(t->held, "%s%s", t->words ? " " : "", word->text);
    fputs(t->words ? ",\n  " : "{\"words\": [\n  ", t->file);
    return write_json(t->file, json_pack("{s:s,s:f,s:f,s:f}", "word", word->text, "start",
                                         word->start, "end", word->end, "confidence",
                                         round(fmax(word->confidence, 0) * 1e4) / 1e4));
}

static void write_time(FILE *file, double seconds, const char *after) {
    const long ms = lround(seconds * 1000);
    fprintf(file, "%02ld:%02ld:%02ld,%03ld%s", ms / 3600000, ms / 60000 % 60, ms / 1000 % 60,
            ms % 1000, after);
}

static clattn_status end_cue(transcript *t) {
    if (!t->held)
        return CLATTN_OK;
    CHECK_MEMORY(fflush(t->held) == 0);
    fprintf(t->file, "%ld\n", (long)++t->cues);
    write_time(t->file, t->cue_start, " --> ");
    write_time(t->file, t->cue_end, "\n");
    fprintf(t->file, "%s\n\n", t->text);
    transcript_release(t);
    return CLATTN_OK;
}

/* Subtitles have no escapes, so what a player would take for markup becomes a look-alike. */
static void write_plain(FILE *file, const char *text, bool subtitles) {
    static const char markup[] = "<>{}\\";
    static const char *const stand_ins[] = {"\u2039", "\u203a", "(", ")", "\u29f5"};
    for (; *text; text++) {
        const char *found = subtitles ? strchr(markup, *text) : NULL;
        if (found)
            fputs(stand_ins[found - markup], file);
        else
            fputc((unsigned char)*text < ' ' ? ' ' : *text, file);
    }
}

static clattn_status add_to_cue(transcript *t, const clattn_word *word) {
    int width = 0;
    for (const char *c = word->text; *c; c++)
        width += (*c & 0xc0) != 0x80;
    const bool wraps = t->line_width + 1 + width > LINE_CHARACTERS;
    if ((wraps && t->cue_lines == CUE_LINES) || word->end - t->cue_start > CUE_SECONDS ||
        word->start - t->cue_end > PAUSE_SECONDS)
        CLA_TRY(end_cue(t));
    if (t->held) {
        fputc(wraps ? '\n' : ' ', t->held);
        t->cue_lines += wraps;
        t->line_width = wraps ? width : t->line_width + 1 + width;
    } else {
        CLA_TRY(start_holding(t));
        t->cue_start = word->start;
        t->cue_lines = 1;
        t->line_width = width;
    }
    t->cue_end = word->end;
    write_plain(t->held, word->text, true);
    return CLATTN_OK;
}

clattn_status transcript_add(transcript *t, const clattn_word *word) {
    if (t->format == TXT) {
        fputs(t->words ? " " : "", t->file);
        write_plain(t->file, word->text, false);
    } else {
        CLA_TRY(t->format == JSON ? add_json(t, word) : add_to_cue(t, word));
    }
    t->words++;
    return output_check(t->file);
}

clattn_status transcript_finish(transcript *t) {
    if (t->format == SRT)
        CLA_TRY(end_cue(t));
    if (t->format == JSON) {
        CLA_TRY(start_holding(t));
        CHECK_MEMORY(fflush(t->held) == 0);
        fputs(t->words ? "\n], \"text\": " : "{\"words\": [], \"text\": ", t->file);
        CLA_TRY(write_json(t->file, json_string(t->text)));
    }
    fputs(t->format == TXT ? "\n" : t->format == JSON ? "}\n" : "", t->file);
    return output_check(t->file);
}
