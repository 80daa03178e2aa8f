/* One recording from the feeder, through an encoder, to its output. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/npy.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/speech.h"

#define READ_FRAMES 256

typedef struct run {
    speech_job *job;
    clattn_encoder *encoder;
    clattn_encoder_info info;
    FILE *file;
    transcript text;
    float *frames;
    double *sums; /* For the mean. */
    double expected;
    bool fed_all, bad_input;
} run;

static clattn_status show_progress(run *r) {
    const speech_job *job = r->job;
    CLA_TRY(clattn_encoder_get_info(r->encoder, &r->info));
    const double share = r->expected > 0 ? r->info.progress_seconds / r->expected : 0;
    const long seconds = (long)r->info.progress_seconds;
    /* Once words appear on the terminal, they are the progress. */
    if (r->text.words && isatty(fileno(r->file)))
        return CLATTN_OK;
    if (job->recording_count > 1)
        progress_show(((double)job->recordings_done + share) / (double)job->recording_count,
                      "file %ld of %ld", (long)job->recordings_done + 1,
                      (long)job->recording_count);
    else
        progress_show(r->expected > 0 ? share : -1, "%ld:%02ld of audio", seconds / 60,
                      seconds % 60);
    return CLATTN_OK;
}

static clattn_status write_next(run *r, bool *more) {
    if (r->job->desc.output == CLATTN_OUTPUT_WORDS) {
        clattn_word word = {.struct_size = sizeof word};
        CLA_TRY(clattn_encoder_read_word(r->encoder, &word));
        *more = word.text != NULL;
        if (*more && r->file == stdout && isatty(STDOUT_FILENO))
            progress_clear();
        return *more ? transcript_add(&r->text, &word) : CLATTN_OK;
    }
    int64_t count;
    CLA_TRY(clattn_encoder_read(r->encoder, r->frames, READ_FRAMES, &count));
    *more = count > 0;
    for (int64_t i = 0; i < count * r->info.width && r->job->pooled; i++)
        r->sums[i % r->info.width] += r->frames[i];
    if (!r->job->pooled)
        npy_write_values(r->file, r->job->float_bytes, CLATTN_F32, r->frames,
                         count * r->info.width);
    return output_check(r->file);
}

static clattn_status take_block(run *r) {
    const sample_block *block = feeder_next(r->job->feeder);
    r->fed_all = block->last;
    if (block->count)
        r->expected = block->expected;
    CLA_CHECK(!block->last || block->status == CLATTN_OK, block->status, "%s", block->message);
    CLA_TRY(clattn_encoder_push(r->encoder, block->samples, block->count));
    return block->last ? clattn_encoder_finish(r->encoder) : CLATTN_OK;
}

static clattn_status finish_array(run *r) {
    const int64_t shape[] = {r->info.frames_read, r->info.width};
    const bool pooled = r->job->pooled;
    CHECK_FILE(fseek(r->file, 0, SEEK_SET) == 0, "cannot go back to write the array's shape: %s",
               strerror(errno));
    npy_write_header(r->file, r->job->float_bytes, 2 - pooled, shape + pooled);
    for (int64_t c = 0; c < shape[1] && pooled; c++)
        npy_write_values(r->file, r->job->float_bytes, CLATTN_F32,
                         &(float){(float)(r->sums[c] / (double)shape[0])}, 1);
    return CLATTN_OK;
}

static clattn_status process(run *r, const char *path) {
    const bool words = r->job->desc.output == CLATTN_OUTPUT_WORDS;
    CLA_TRY(clattn_encoder_create(r->job->context, &r->job->desc, &r->encoder));
    CLA_TRY(clattn_encoder_get_info(r->encoder, &r->info));
    CLA_NEW(r->frames, READ_FRAMES * r->info.width);
    CLA_NEW(r->sums, r->info.width);
    if (path)
        CLA_TRY(output_open(path, &r->file));
    r->text = (transcript){.file = r->file, .format = r->job->format};
    if (!words)
        npy_write_header(r->file, r->job->float_bytes, 0, NULL);
    while (!r->fed_all) {
        const clattn_status status = take_block(r);
        r->bad_input = status != CLATTN_OK;
        CLA_TRY(status);
        for (bool more = true; more;) {
            CLA_TRY(write_next(r, &more));
            CLA_TRY(show_progress(r));
        }
    }
    CLA_TRY(words ? transcript_finish(&r->text) : finish_array(r));
    return outputs_commit();
}

clattn_status speech_process(speech_job *job, const char *path, bool *bad_input) {
    run r = {.job = job, .info = {.struct_size = sizeof r.info}, .file = stdout};
    const clattn_status status = process(&r, path);
    *bad_input = r.bad_input;
    while (!r.fed_all && job->recording_count > 1)
        r.fed_all = feeder_next(job->feeder)->last;
    outputs_discard();
    clattn_encoder_destroy(r.encoder);
    transcript_release(&r.text);
    free(r.frames);
    free(r.sums);
    return status;
}
