/* Loading wav2vec2, and HuBERT and XLS-R, which have the same parts. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "speech/loader.h"

#define MAX_FIRST_TAPS 64
#define MAX_SAMPLES_PER_FRAME 4096

static clattn_status read_preprocessor(cla_loader *loader, cla_config *config) {
    CLA_TRY(cla_config_open(config, loader->folder, "preprocessor_config.json", false));
    if (!config->root) { /* Recent processors keep it inside their own file. */
        CLA_TRY(cla_config_open(config, loader->folder, "processor_config.json", false));
        json_t *inner = json_incref(json_object_get(config->root, "feature_extractor"));
        json_decref(config->root);
        config->root = inner;
    }
    const json_t *rate = json_object_get(config->root, "sampling_rate");
    CLA_CHECK(!rate || json_number_value(rate) == CLATTN_SAMPLE_RATE, CLATTN_ERROR_UNSUPPORTED,
              "%s: the sampling rate is %g; only models for %d Hz are supported", config->path,
              json_number_value(rate), CLATTN_SAMPLE_RATE);
    loader->model->normalises_samples = cla_config_flag(config, "do_normalize", true);
    return CLATTN_OK;
}

static clattn_status check_options(cla_loader *loader) {
    const char *const unsupported[] = {"add_adapter", "adapter_attn_dim", "conv_pos_batch_norm"};
    for (size_t i = 0; i < CLA_COUNT(unsupported); i++)
        CLA_CHECK(!cla_config_flag(&loader->config, unsupported[i], false),
                  CLATTN_ERROR_UNSUPPORTED, "%s sets %s; use a model without it",
                  loader->config.path, unsupported[i]);
    CLA_TRY(cla_config_require_gelu(&loader->config, "hidden_act"));
    CLA_TRY(cla_config_require_gelu(&loader->config, "feat_extract_activation"));
    cla_config preprocessor;
    const clattn_status status = read_preprocessor(loader, &preprocessor);
    json_decref(preprocessor.root);
    return status;
}

static clattn_status read_conv_shapes(const cla_config *config, clattn_model *model) {
    const char *const keys[] = {"conv_dim", "conv_kernel", "conv_stride"};
    const size_t count = json_array_size(json_object_get(config->root, keys[0]));
    CLA_CHECK(count >= 1 && count <= CLA_MAX_CONVS, CLATTN_ERROR_FILE,
              "%s: conv_dim must list 1 to %d layers", config->path, CLA_MAX_CONVS);
    model->conv_count = (int)count;
    int64_t inputs = 1, hop = 1;
    for (size_t i = 0; i < count; i++) {
        int64_t sizes[3];
        for (int k = 0; k < 3; k++)
            CLA_TRY(cla_config_number(config,
                                      json_array_get(json_object_get(config->root, keys[k]), i),
                                      keys[k], &sizes[k]));
        hop *= sizes[2];
        CLA_CHECK(
            sizes[2] <= sizes[1] && sizes[1] <= MAX_FIRST_TAPS && hop <= MAX_SAMPLES_PER_FRAME,
            CLATTN_ERROR_UNSUPPORTED,
            "%s: a convolution may have up to %d taps and no longer a stride, and a frame up to "
            "%d samples",
            config->path, MAX_FIRST_TAPS, MAX_SAMPLES_PER_FRAME);
        model->convs[i].shape = (Conv){.taps = (int)sizes[1],
                                       .stride = (int)sizes[2],
                                       .groups = 1,
                                       .inputs = (int)inputs,
                                       .outputs = (int)sizes[0]};
        inputs = sizes[0];
    }
    return CLATTN_OK;
}

static clattn_status load_first_filters(const cla_loader *loader, float **weights,
                                        float **filters) {
    clattn_model *model = loader->model;
    const int64_t taps = model->convs[0].shape.taps, channels = model->convs[0].shape.outputs;
    CLA_TRY(cla_load_values(loader, "conv", "weight", CLA_SHAPE(channels, 1, taps), weights));
    CLA_NEW(*filters, taps * channels);
    for (int64_t i = 0; i < taps * channels; i++)
        (*filters)[i % taps * channels + i / taps] = (*weights)[i];
    return clattn_buffer_create(model->context, (size_t)(taps * channels) * sizeof(float), *filters,
                                &model->first_filters);
}

static clattn_status load_feature_extractor(cla_loader *loader, const char *root) {
    clattn_model *model = loader->model;
    const bool layer_norms =
        strcmp(cla_config_text(&loader->config, "feat_extract_norm", "group"), "layer") == 0;
    CLA_TRY(read_conv_shapes(&loader->config, model));
    for (int i = model->conv_count - 1; i >= 0; i--) {
        cla_loader_enter(loader, "%sfeature_extractor.conv_layers.%d.", root, i);
        CLA_TRY(cla_load_conv(loader, "conv", &model->convs[i]));
        if (layer_norms || i == 0)
            CLA_TRY(cla_load_norm(loader, "layer_norm", model->convs[i].shape.outputs,
                                  layer_norms ? &model->conv_norms[i] : &model->group_norm));
    }
    float *weights = NULL, *filters = NULL;
    const clattn_status status = load_first_filters(loader, &weights, &filters);
    free(weights);
    free(filters);
    return status;
}

/* Each tap's weights are stored as a direction and a length. */
static clattn_status load_normalised_conv(const cla_loader *loader, cla_conv *conv, float **lengths,
                                          float **weights) {
    const char *module = "pos_conv_embed.conv";
    const bool old_names = cla_loader_has(loader, module, "weight_g");
    const int64_t taps = conv->shape.taps, width = cla_conv_width(conv);
    CLA_TRY(cla_load_values(loader, module,
                            old_names ? "weight_g" : "parametrizations.weight.original0",
                            CLA_SHAPE(1, 1, taps), lengths));
    CLA_TRY(cla_load_values(loader, module,
                            old_names ? "weight_v" : "parametrizations.weight.original1",
                            CLA_SHAPE(width, conv->shape.inputs, taps), weights));
    const int64_t count = width * conv->shape.inputs * taps;
    double *squares;
    CLA_NEW(squares, taps);
    for (int64_t i = 0; i < count; i += taps)
        for (int64_t tap = 0; tap < taps; tap++)
            squares[tap] += (double)(*weights)[i + tap] * (*weights)[i + tap];
    for (int64_t tap = 0; tap < taps; tap++)
        (*lengths)[tap] /= (float)sqrt(squares[tap]);
    free(squares);
    for (int64_t i = 0; i < count; i += taps)
        for (int64_t tap = 0; tap < taps; tap++)
            (*weights)[i + tap] *= (*lengths)[tap];
    CLA_TRY(cla_conv_init(conv, loader->model->context, *weights));
    return cla_load_buffer(loader, module, "bias", CLA_SHAPE(width), &conv->bias);
}

static clattn_status load_position_conv(const cla_loader *loader) {
    clattn_model *model = loader->model;
    int64_t taps, groups;
    CLA_TRY(cla_config_size(&loader->config, "num_conv_pos_embeddings", &taps));
    CLA_TRY(cla_config_size(&loader->config, "num_conv_pos_embedding_groups", &groups));
    CLA_CHECK(model->width % groups == 0, CLATTN_ERROR_FILE,
              "%s: %" PRId64 " groups do not divide the width %" PRId64, loader->config.path,
              groups, model->width);
    const int channels = (int)(model->width / groups);
    model->position_conv.shape = (Conv){.taps = (int)taps,
                                        .stride = 1,
                                        .groups = (int)groups,
                                        .inputs = channels,
                                        .outputs = channels};
    float *lengths = NULL, *weights = NULL;
    const clattn_status status =
        load_normalised_conv(loader, &model->position_conv, &lengths, &weights);
    free(lengths);
    free(weights);
    return status;
}

static clattn_status load_ctc_head(cla_loader *loader) {
    clattn_model *model = loader->model;
    int64_t tokens;
    cla_loader_enter(loader, "%s", "");
    if (!cla_loader_has(loader, "lm_head", "weight"))
        return CLATTN_OK;
    CLA_TRY(cla_config_size(&loader->config, "vocab_size", &tokens));
    CLA_TRY(cla_load_linear(loader, "lm_head", model->width, tokens, &model->ctc_head));
    return cla_vocabulary_load(&model->vocabulary, loader->folder, &loader->config, tokens);
}

clattn_status cla_load_wav2vec2(cla_loader *loader, const char *type) {
    static const cla_block_names names = {.width = "hidden_size",
                                          .inner_width = "intermediate_size",
                                          .heads = "num_attention_heads",
                                          .block_count = "num_hidden_layers",
                                          .attention = "attention",
                                          .attention_norm = "layer_norm",
                                          .expand = "feed_forward.intermediate_dense",
                                          .contract = "feed_forward.output_dense",
                                          .feed_norm = "final_layer_norm"};
    clattn_model *model = loader->model;
    char root[16] = "", encoder[32]; /* A model with a head keeps the rest under its type's name. */
    if (!cla_loader_has(loader, "encoder.layer_norm", "weight"))
        snprintf(root, sizeof root, "%s.", type);
    snprintf(encoder, sizeof encoder, "%sencoder.", root);
    CLA_TRY(check_options(loader));
    CLA_TRY(load_feature_extractor(loader, root));

    const double epsilon =
        json_number_value(json_object_get(loader->config.root, "layer_norm_eps"));
    if (epsilon > 0)
        loader->epsilon = (float)epsilon;
    model->pre_norm = cla_config_flag(&loader->config, "do_stable_layer_norm", false);
    CLA_TRY(cla_load_transformer(loader, encoder, &names));
    CLA_TRY(load_position_conv(loader));

    const int64_t features = model->convs[model->conv_count - 1].shape.outputs;
    cla_loader_enter(loader, "%sfeature_projection.", root);
    if (cla_config_flag(&loader->config, "feat_proj_layer_norm", true))
        CLA_TRY(cla_load_norm(loader, "layer_norm", features, &model->projection_norm));
    CLA_TRY(cla_load_linear(loader, "projection", features, model->width, &model->projection));
    return load_ctc_head(loader);
}
