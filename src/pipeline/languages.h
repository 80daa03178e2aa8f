/* The model for a job whose pipeline names none. */
#ifndef PIPELINE_LANGUAGES_H
#define PIPELINE_LANGUAGES_H

#include "clattn/clattn_speech.h"

/* The hub name of the first of our models, in order of preference, that can do what `desc` asks. */
clattn_status choose_model(const clattn_encoder_desc *desc, const char **name);

#endif
