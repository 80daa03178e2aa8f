/* The linear maps of a log-mel front end, in Whisper's and in Kaldi's convention. */
#ifndef CLA_MEL_FILTERS_H
#define CLA_MEL_FILTERS_H

#include "common/portable.h"

#define CLA_MEL_WINDOW 400 /* Samples: 25 ms. */
#define CLA_MEL_HOP 160    /* 10 ms. */
#define CLA_MAX_MELS 256

/* Neither convention gives weight to the Nyquist bin, so it is left out. */
static inline int cla_mel_bins(bool kaldi) {
    return kaldi ? 256 : 200;
}

/* filters[2 * bins][CLA_MEL_WINDOW]: from raw samples to the cosine parts and then the sine parts
 * of the spectrum. All that a convention does to a frame before its transform is folded in. */
void cla_spectrum_filters(bool kaldi, float *filters);

/* filters[mels][bins], and where each is not zero. */
void cla_mel_filters(bool kaldi, int mels, float *filters, Span *bands);

#endif
