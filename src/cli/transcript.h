/* Writing words as they come, as plain text, JSON or subtitles. */
#ifndef CLI_TRANSCRIPT_H
#define CLI_TRANSCRIPT_H

#include "clattn/clattn_speech.h"
#include "cli/cli.h"

#define TRANSCRIPT_FORMATS "txt|json|srt"

typedef enum transcript_format {
    TXT,
    JSON,
    SRT
} transcript_format;

/* Start from zeros, a file and a format. */
typedef struct transcript {
    FILE *file;
    transcript_format format;
    int64_t words, cues;
    /* JSON ends with all of the text. Subtitles gather one cue here. */
    FILE *held;
    char *text;
    size_t text_bytes;
    double cue_start, cue_end;
    int cue_lines, line_width;
} transcript;

clattn_status transcript_add(transcript *t, const clattn_word *word);
clattn_status transcript_finish(transcript *t);
void transcript_release(transcript *t);

#endif
