#include "speech/loader.h"

#include <inttypes.h>
#include <stdarg.h>

#define NAME_BYTES 256
#define MAX_BLOCKS 256

void cla_loader_enter(cla_loader *loader, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(loader->scope, sizeof loader->scope, format, arguments);
    va_end(arguments);
}

static const char *full_name(const cla_loader *loader, const char *module, const char *part,
                             char name[NAME_BYTES]) {
    snprintf(name, NAME_BYTES, "%s%s.%s", loader->scope, module, part);
    return name;
}

bool cla_loader_has(const cla_loader *loader, const char *module, const char *part) {
    char name[NAME_BYTES];
    return cla_safetensors_has(&loader->store, full_name(loader, module, part, name));
}

clattn_status cla_load_values(const cla_loader *loader, const char *module, const char *part,
                              cla_shape shape, float **values) {
    char name[NAME_BYTES];
    return cla_safetensors_read(&loader->store, full_name(loader, module, part, name), shape,
                                values);
}

clattn_status cla_load_buffer(const cla_loader *loader, const char *module, const char *part,
                              cla_shape shape, clattn_buffer **buffer) {
    float *values;
    size_t bytes = sizeof *values;
    for (int i = 0; i < shape.rank; i++)
        bytes *= (size_t)shape.sizes[i];
    clattn_status status = cla_load_values(loader, module, part, shape, &values);
    if (status == CLATTN_OK)
        status = clattn_buffer_create(loader->model->context, bytes, values, buffer);
    free(values);
    return status;
}

clattn_status cla_load_norm(const cla_loader *loader, const char *module, int64_t width,
                            cla_norm *norm) {
    norm->epsilon = loader->epsilon;
    CLA_TRY(cla_load_buffer(loader, module, "weight", CLA_SHAPE(width), &norm->gain));
    return cla_load_buffer(loader, module, "bias", CLA_SHAPE(width), &norm->shift);
}

static clattn_status read_linear(const cla_loader *loader, const char *module, int64_t inputs,
                                 int64_t outputs, clattn_linear *host) {
    float *weight, *bias = NULL;
    clattn_status status =
        cla_load_values(loader, module, "weight", CLA_SHAPE(outputs, inputs), &weight);
    if (status == CLATTN_OK && cla_loader_has(loader, module, "bias"))
        status = cla_load_values(loader, module, "bias", CLA_SHAPE(outputs), &bias);
    *host = (clattn_linear){sizeof *host, weight, bias};
    return status;
}

static void free_linear(clattn_linear *host) {
    free((void *)host->weight);
    free((void *)host->bias);
}

clattn_status cla_load_linear(const cla_loader *loader, const char *module, int64_t inputs,
                              int64_t outputs, cla_linear *linear) {
    clattn_linear host;
    clattn_status status = read_linear(loader, module, inputs, outputs, &host);
    if (status == CLATTN_OK)
        status = cla_linear_init(linear, loader->model->context, inputs, &host, &outputs, 1, false);
    free_linear(&host);
    return status;
}

static clattn_status load_conv(const cla_loader *loader, const char *module, cla_shape stored,
                               cla_conv *conv) {
    float *weights;
    clattn_status status = cla_load_values(loader, module, "weight", stored, &weights);
    if (status == CLATTN_OK)
        status = cla_conv_init(conv, loader->model->context, weights);
    free(weights);
    if (status == CLATTN_OK && cla_loader_has(loader, module, "bias"))
        status = cla_load_buffer(loader, module, "bias", CLA_SHAPE(stored.sizes[0]), &conv->bias);
    return status;
}

clattn_status cla_load_conv(const cla_loader *loader, const char *module, cla_conv *conv) {
    return load_conv(loader, module,
                     CLA_SHAPE(cla_conv_width(conv), conv->shape.inputs, conv->shape.taps), conv);
}

static clattn_status load_pointwise(const cla_loader *loader, const char *module, int64_t inputs,
                                    int64_t outputs, cla_conv *conv) {
    conv->shape =
        (Conv){.taps = 1, .stride = 1, .groups = 1, .inputs = (int)inputs, .outputs = (int)outputs};
    return load_conv(loader, module, CLA_SHAPE(outputs, inputs), conv);
}

static clattn_status load_attention(const cla_loader *loader, const char *module,
                                    cla_projections *attention) {
    const clattn_model *model = loader->model;
    const char *const parts[] = {"q_proj", "k_proj", "v_proj", "out_proj"};
    clattn_linear host[4] = {0};
    clattn_status status = CLATTN_OK;
    for (int i = 0; i < 4 && status == CLATTN_OK; i++) {
        char name[NAME_BYTES / 4];
        snprintf(name, sizeof name, "%s.%s", module, parts[i]);
        status = read_linear(loader, name, model->width, model->width, &host[i]);
    }
    const int64_t heads = model->heads, dim = model->width / heads;
    const clattn_layer_desc desc = {.input_width = model->width,
                                    .query = &host[0],
                                    .key = &host[1],
                                    .value = &host[2],
                                    .output = &host[3]};
    *attention =
        (cla_projections){.heads = heads, .key_heads = heads, .key_dim = dim, .value_dim = dim};
    if (status == CLATTN_OK)
        status = cla_projections_init(attention, model->context, &desc);
    for (int i = 0; i < 4; i++)
        free_linear(&host[i]);
    return status;
}

clattn_status cla_load_transformer(cla_loader *loader, const char *encoder,
                                   const cla_block_names *names) {
    clattn_model *model = loader->model;
    int64_t count;
    CLA_TRY(cla_config_size(&loader->config, names->width, &model->width));
    CLA_TRY(cla_config_size(&loader->config, names->inner_width, &model->inner_width));
    CLA_TRY(cla_config_size(&loader->config, names->heads, &model->heads));
    CLA_TRY(cla_config_size(&loader->config, names->block_count, &count));
    CLA_TRY(cla_check_range(names->block_count, count, 1, MAX_BLOCKS));
    const int64_t width = model->width, inner = model->inner_width;
    CLA_CHECK(width % model->heads == 0, CLATTN_ERROR_FILE,
              "%s: %" PRId64 " heads do not divide the width %" PRId64, loader->config.path,
              model->heads, width);
    CLA_NEW(model->blocks, count);
    model->block_count = count;
    for (int i = 0; i < count; i++) {
        cla_block *block = &model->blocks[i];
        CLA_TRY(cla_progress(model->context, "loading a model", (double)i / (double)count));
        cla_loader_enter(loader, "%slayers.%d.", encoder, i);
        CLA_TRY(load_attention(loader, names->attention, &block->attention));
        CLA_TRY(cla_load_norm(loader, names->attention_norm, width, &block->attention_norm));
        CLA_TRY(load_pointwise(loader, names->expand, width, inner, &block->expand));
        CLA_TRY(load_pointwise(loader, names->contract, inner, width, &block->contract));
        CLA_TRY(cla_load_norm(loader, names->feed_norm, width, &block->feed_norm));
    }
    cla_loader_enter(loader, "%s", encoder);
    return cla_load_norm(loader, "layer_norm", width, &model->outer_norm);
}
