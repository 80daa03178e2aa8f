/* Moving a checkpoint's tensors to the device. Names are those of PyTorch modules. */
#ifndef CLA_LOADER_H
#define CLA_LOADER_H

#include "speech/model.h"
#include "speech/safetensors.h"

typedef struct cla_loader {
    clattn_model *model;
    const char *folder;
    cla_config config;
    cla_safetensors store;
    char scope[128]; /* What stands before each name. */
    float epsilon;   /* For the norms loaded next. */
} cla_loader;

void cla_loader_enter(cla_loader *loader, const char *format, ...) CLA_PRINTF(2, 3);

/* These take the tensor `scope` `module` `part`. The caller frees `*values`, even on failure. */
bool cla_loader_has(const cla_loader *loader, const char *module, const char *part);
clattn_status cla_load_values(const cla_loader *loader, const char *module, const char *part,
                              cla_shape shape, float **values);
clattn_status cla_load_buffer(const cla_loader *loader, const char *module, const char *part,
                              cla_shape shape, clattn_buffer **buffer);

clattn_status cla_load_norm(const cla_loader *loader, const char *module, int64_t width,
                            cla_norm *norm);

/* A bias is loaded if the checkpoint has one. Set a convolution's shape first. */
clattn_status cla_load_linear(const cla_loader *loader, const char *module, int64_t inputs,
                              int64_t outputs, cla_linear *linear);
clattn_status cla_load_conv(const cla_loader *loader, const char *module, cla_conv *conv);

/* What an architecture calls the parts of a transformer, and the sizes in its configuration. */
typedef struct cla_block_names {
    const char *width, *inner_width, *heads, *block_count;
    const char *attention, *attention_norm, *expand, *contract, *feed_norm;
} cla_block_names;

/* Loads `encoder`layers.N and `encoder`layer_norm. */
clattn_status cla_load_transformer(cla_loader *loader, const char *encoder,
                                   const cla_block_names *names);

clattn_status cla_load_wav2vec2(cla_loader *loader, const char *type);
clattn_status cla_load_whisper(cla_loader *loader);

#endif
