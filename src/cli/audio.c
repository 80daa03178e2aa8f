#include "cli/audio.h"

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libswresample/swresample.h>

#include "base/arith.h"
#include "clattn/clattn_speech.h"

#define MAX_CHANNELS 64
#define SEEK_LEAD_SECONDS 1 /* For the decoder and the resampler to settle. */

typedef struct decoder {
    audio_sink sink;
    int64_t channel;
    AVFormatContext *format;
    AVStream *stream;
    AVCodecContext *codec;
    AVPacket *packet;
    AVFrame *frame, *mono;
    SwrContext *resampler;
    double expected;
    bool sought;
    int64_t position, begin, end; /* In output samples from the file's start. */
} decoder;

#define CHECK_AV(call, action)                                                                     \
    do {                                                                                           \
        const int error = (call);                                                                  \
        CHECK_FILE(error >= 0, action ": %s", av_err2str(error));                                  \
    } while (0)

static clattn_status open_input(decoder *d, const char *path) {
    char url[CLA_PATH_BYTES + 8];
    AVDictionary *options = NULL;
    const AVCodec *codec;
    snprintf(url, sizeof url, "%s%s", path ? "file:" : "pipe:0", path ? path : "");
    av_dict_set(&options, "protocol_whitelist", path ? "file" : "pipe", 0);
    const int opened = avformat_open_input(&d->format, url, NULL, &options);
    av_dict_free(&options);
    CHECK_FILE(opened >= 0,
               "cannot open it as audio: %s; give a file such as WAV, FLAC, MP3 or Ogg",
               av_err2str(opened));
    if (!path) /* Live input must not wait for seconds of analysis. */
        d->format->max_analyze_duration = 1;
    CHECK_AV(avformat_find_stream_info(d->format, NULL), "it is not audio that FFmpeg can read");
    const int index = av_find_best_stream(d->format, AVMEDIA_TYPE_AUDIO, -1, -1, &codec, 0);
    CHECK_FILE(index >= 0,
               "it has no audio that FFmpeg can decode; give a file such as WAV, FLAC, MP3 or Ogg");
    d->stream = d->format->streams[index];
    d->codec = avcodec_alloc_context3(codec);
    d->packet = av_packet_alloc();
    d->frame = av_frame_alloc();
    d->mono = av_frame_alloc();
    CLA_CHECK(d->codec && d->packet && d->frame && d->mono, CLATTN_ERROR_MEMORY, "out of memory");
    CHECK_AV(avcodec_parameters_to_context(d->codec, d->stream->codecpar),
             "cannot set up its decoder");
    d->codec->pkt_timebase = d->stream->time_base;
    CHECK_AV(avcodec_open2(d->codec, codec, NULL), "cannot open its decoder");
    return CLATTN_OK;
}

static int64_t start_time(const decoder *d) {
    return d->stream->start_time == AV_NOPTS_VALUE ? 0 : d->stream->start_time;
}

/* FFmpeg's own downmix weighs channels for listening; ours is their plain mean, or one of them. */
static clattn_status open_resampler(decoder *d) {
    AVFrame *frame = d->frame;
    const int channels = frame->ch_layout.nb_channels;
    double matrix[MAX_CHANNELS];
    CHECK_FILE(channels <= MAX_CHANNELS, "it has %d channels; the most is %d", channels,
               MAX_CHANNELS);
    CHECK_FILE(d->channel < channels, "it has %d channel%s, numbered from 0, so no channel %d",
               channels, channels == 1 ? "" : "s", (int)d->channel);
    for (int c = 0; c < channels; c++)
        matrix[c] = d->channel < 0 ? 1.0 / channels : c == d->channel;
    swr_free(&d->resampler);
    CHECK_AV(swr_alloc_set_opts2(&d->resampler, &(AVChannelLayout)AV_CHANNEL_LAYOUT_MONO,
                                 AV_SAMPLE_FMT_FLT, CLATTN_SAMPLE_RATE, &frame->ch_layout,
                                 frame->format, frame->sample_rate, 0, NULL),
             "cannot resample it");
    CHECK_AV(swr_set_matrix(d->resampler, matrix, channels), "cannot mix its channels");
    CHECK_AV(swr_init(d->resampler), "cannot resample it");
    if (d->sought && frame->best_effort_timestamp != AV_NOPTS_VALUE)
        d->position = av_rescale_q(frame->best_effort_timestamp - start_time(d),
                                   d->stream->time_base, (AVRational){1, CLATTN_SAMPLE_RATE});
    d->sought = false;
    return CLATTN_OK;
}

/* A NULL frame drains the resampler. `changed` tells of a frame in another format than the last. */
static clattn_status resample(decoder *d, const AVFrame *frame, bool *changed) {
    av_frame_unref(d->mono);
    d->mono->ch_layout = (AVChannelLayout)AV_CHANNEL_LAYOUT_MONO;
    d->mono->format = AV_SAMPLE_FMT_FLT;
    d->mono->sample_rate = CLATTN_SAMPLE_RATE;
    if (!frame && swr_get_out_samples(d->resampler, 0) <= 0)
        return CLATTN_OK;
    const int converted = swr_convert_frame(d->resampler, d->mono, frame);
    if (changed && (*changed = converted == AVERROR_INPUT_CHANGED))
        return CLATTN_OK;
    CHECK_AV(converted, "cannot resample it");
    const int64_t first = d->position, skipped = cla_max(d->begin - first, 0);
    d->position += d->mono->nb_samples;
    const int64_t count = cla_min(d->position, d->end) - first - skipped;
    return count <= 0 ? CLATTN_OK
                      : d->sink.take(d->sink.user, (float *)d->mono->data[0] + skipped, count,
                                     d->expected);
}

static clattn_status take_frame(decoder *d) {
    bool changed = true;
    if (d->frame->ch_layout.order == AV_CHANNEL_ORDER_UNSPEC)
        av_channel_layout_default(&d->frame->ch_layout, d->frame->ch_layout.nb_channels);
    if (d->resampler)
        CLA_TRY(resample(d, d->frame, &changed));
    if (!changed)
        return CLATTN_OK;
    if (d->resampler)
        CLA_TRY(resample(d, NULL, NULL));
    CLA_TRY(open_resampler(d));
    return resample(d, d->frame, NULL);
}

static clattn_status send_packet(decoder *d) {
    int read;
    do {
        av_packet_unref(d->packet);
        read = av_read_frame(d->format, d->packet);
    } while (read >= 0 && d->packet->stream_index != d->stream->index);
    if (read >= 0 || read == AVERROR_EOF)
        read = avcodec_send_packet(d->codec, read >= 0 ? d->packet : NULL);
    CHECK_FILE(read >= 0, "it is damaged or cut short after %.1f s: %s",
               (double)d->position / CLATTN_SAMPLE_RATE, av_err2str(read));
    return CLATTN_OK;
}

static clattn_status decode(decoder *d, const recording *source) {
    CHECK_FILE(!source->refusal, "%s", source->refusal);
    CLA_TRY(open_input(d, source->path));
    d->begin = llround(source->offset * CLATTN_SAMPLE_RATE);
    d->end = source->duration > 0 ? d->begin + llround(source->duration * CLATTN_SAMPLE_RATE)
                                  : INT64_MAX;
    if (source->path && d->format->duration > 0)
        d->expected = source->duration > 0
                          ? source->duration
                          : (double)d->format->duration / AV_TIME_BASE - source->offset;
    const int64_t second = (int64_t)source->offset - SEEK_LEAD_SECONDS;
    if (second > 0)
        d->sought = av_seek_frame(d->format, d->stream->index,
                                  start_time(d) + av_rescale_q(second, (AVRational){1, 1},
                                                               d->stream->time_base),
                                  AVSEEK_FLAG_BACKWARD) >= 0;
    while (d->position < d->end) {
        const int received = avcodec_receive_frame(d->codec, d->frame);
        if (received == AVERROR_EOF)
            return d->resampler ? resample(d, NULL, NULL) : CLATTN_OK;
        if (received != AVERROR(EAGAIN))
            CHECK_AV(received, "it is damaged or cut short");
        CLA_TRY(received < 0 ? send_packet(d) : take_frame(d));
    }
    return CLATTN_OK;
}

clattn_status audio_decode(const recording *source, int64_t channel, audio_sink sink) {
    decoder d = {.sink = sink, .channel = channel};
    av_log_set_level(AV_LOG_QUIET);
    const clattn_status status = decode(&d, source);
    swr_free(&d.resampler);
    av_frame_free(&d.mono);
    av_frame_free(&d.frame);
    av_packet_free(&d.packet);
    avcodec_free_context(&d.codec);
    avformat_close_input(&d.format);
    return status;
}
