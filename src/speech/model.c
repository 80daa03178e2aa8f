#include <string.h>

#include "speech/loader.h"

static clattn_status load(cla_loader *loader) {
    CLA_TRY(cla_config_open(&loader->config, loader->folder, "config.json", true));
    const char *type = cla_config_text(&loader->config, "model_type", "");
    const bool whisper = strcmp(type, "whisper") == 0;
    CLA_CHECK(whisper || strcmp(type, "wav2vec2") == 0 || strcmp(type, "hubert") == 0,
              CLATTN_ERROR_UNSUPPORTED,
              "%s: the model type is '%s'; use a wav2vec2 (or XLS-R), hubert or whisper model",
              loader->config.path, type);
    CLA_TRY(cla_safetensors_add_folder(&loader->store, loader->folder));
    return whisper ? cla_load_whisper(loader) : cla_load_wav2vec2(loader, type);
}

clattn_status clattn_model_load(clattn_context *context, const char *folder, clattn_model **model) {
    CLA_NOT_NULL(model);
    *model = NULL;
    CLA_NOT_NULL(context);
    CLA_NOT_NULL(folder);
    char snapshot[CLA_PATH_BYTES];
    CLA_TRY(cla_find_model(snapshot, folder));
    clattn_model *self;
    CLA_NEW(self, 1);
    self->context = context;
    cla_loader loader = {.model = self, .folder = snapshot, .epsilon = 1e-5F};
    const clattn_status status = load(&loader);
    json_decref(loader.config.root);
    cla_safetensors_close(&loader.store);
    CLA_RETURN_NEW(model, self, status, clattn_model_destroy);
}

static void release_norm(cla_norm *norm) {
    clattn_buffer_destroy(norm->gain);
    clattn_buffer_destroy(norm->shift);
}

void clattn_model_destroy(clattn_model *model) {
    if (!model)
        return;
    for (int i = 0; i < CLA_MAX_CONVS; i++) {
        cla_conv_release(&model->convs[i]);
        release_norm(&model->conv_norms[i]);
    }
    for (cla_block *block = model->blocks; block && block < model->blocks + model->block_count;
         block++) {
        cla_projections_release(&block->attention);
        cla_conv_release(&block->expand);
        cla_conv_release(&block->contract);
        release_norm(&block->attention_norm);
        release_norm(&block->feed_norm);
    }
    free(model->blocks);
    release_norm(&model->group_norm);
    release_norm(&model->projection_norm);
    release_norm(&model->outer_norm);
    clattn_buffer_destroy(model->first_filters);
    clattn_buffer_destroy(model->positions);
    cla_linear_release(&model->projection);
    cla_linear_release(&model->ctc_head);
    cla_conv_release(&model->position_conv);
    cla_vocabulary_release(&model->vocabulary);
    free(model);
}
