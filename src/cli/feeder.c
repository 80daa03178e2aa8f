#include "cli/feeder.h"

#include <pthread.h>
#include <string.h>

#include "base/arith.h"

#define BLOCKS 32

struct feeder {
    const recording *recordings;
    int64_t count, channel;
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    int64_t filled, taken; /* Blocks so far. The last that was taken is still in use. */
    bool stopping, done;
    sample_block blocks[BLOCKS];
};

static sample_block *filling(feeder *self) {
    return &self->blocks[self->filled % BLOCKS];
}

/* Hands over the block being filled, and waits for the next to be free. False means stop. */
static bool publish(feeder *self) {
    pthread_mutex_lock(&self->mutex);
    self->filled++;
    pthread_cond_broadcast(&self->changed);
    while (!self->stopping && self->filled - self->taken >= BLOCKS - 1)
        pthread_cond_wait(&self->changed, &self->mutex);
    const bool goes_on = !self->stopping;
    pthread_mutex_unlock(&self->mutex);
    filling(self)->count = 0;
    filling(self)->last = false;
    return goes_on;
}

static clattn_status take(void *user, const float *samples, int64_t count, double expected) {
    feeder *self = user;
    const bool live = !self->recordings[0].path;
    while (count > 0) {
        sample_block *block = filling(self);
        const int64_t part = cla_min(count, FEEDER_SAMPLES - block->count);
        memcpy(block->samples + block->count, samples, (size_t)part * sizeof *samples);
        block->count += part;
        block->expected = expected;
        samples += part;
        count -= part;
        if (live || block->count == FEEDER_SAMPLES)
            CHECK_FILE(publish(self), "stopped");
    }
    return CLATTN_OK;
}

static void *decode_all(void *user) {
    feeder *self = user;
    for (int64_t i = 0; i < self->count; i++) {
        const clattn_status status =
            audio_decode(&self->recordings[i], self->channel, (audio_sink){take, self});
        sample_block *block = filling(self);
        block->last = true;
        block->status = status;
        snprintf(block->message, sizeof block->message, "%s", clattn_last_error());
        if (!publish(self))
            break;
    }
    return NULL;
}

clattn_status feeder_start(const recording *recordings, int64_t count, int64_t channel,
                           feeder **started) {
    feeder *self;
    CLA_NEW(self, 1);
    self->recordings = recordings;
    self->count = count;
    self->channel = channel;
    pthread_mutex_init(&self->mutex, NULL);
    pthread_cond_init(&self->changed, NULL);
    const int error = pthread_create(&self->thread, NULL, decode_all, self);
    if (error)
        free(self);
    CLA_CHECK(!error, CLATTN_ERROR_MEMORY, "cannot start the decoding thread: %s", strerror(error));
    *started = self;
    return CLATTN_OK;
}

const sample_block *feeder_next(feeder *self) {
    pthread_mutex_lock(&self->mutex);
    while (self->taken == self->filled)
        pthread_cond_wait(&self->changed, &self->mutex);
    const sample_block *block = &self->blocks[self->taken++ % BLOCKS];
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->mutex);
    self->done = block->last;
    return block;
}

void feeder_stop(feeder *self) {
    if (!self)
        return;
    pthread_mutex_lock(&self->mutex);
    self->stopping = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->mutex);
    if (self->count && !self->recordings[0].path && !self->done)
        pthread_cancel(self->thread); /* It may wait on standard input for ever. */
    pthread_join(self->thread, NULL);
    free(self);
}
