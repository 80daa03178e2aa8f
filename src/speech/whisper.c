/* Whisper's encoder up to its transformer: two convolutions and a table of positions. */
#include "speech/chain.h"
#include "speech/loader.h"

clattn_status cla_load_whisper(cla_loader *loader) {
    static const cla_block_names names = {.width = "d_model",
                                          .inner_width = "encoder_ffn_dim",
                                          .heads = "encoder_attention_heads",
                                          .block_count = "encoder_layers",
                                          .attention = "self_attn",
                                          .attention_norm = "self_attn_layer_norm",
                                          .expand = "fc1",
                                          .contract = "fc2",
                                          .feed_norm = "final_layer_norm"};
    clattn_model *model = loader->model;
    int64_t mels;
    model->is_whisper = model->pre_norm = true;
    CLA_TRY(cla_config_require_gelu(&loader->config, "activation_function"));
    CLA_TRY(cla_config_size(&loader->config, "num_mel_bins", &mels));
    CLA_TRY(cla_load_transformer(
        loader, cla_loader_has(loader, "encoder.conv1", "weight") ? "encoder." : "model.encoder.",
        &names));
    const int width = (int)model->width;
    model->conv_count = 2;
    model->convs[0].shape =
        (Conv){.taps = 3, .stride = 1, .groups = 1, .inputs = (int)mels, .outputs = width};
    model->convs[1].shape =
        (Conv){.taps = 3, .stride = 2, .groups = 1, .inputs = width, .outputs = width};
    CLA_TRY(cla_load_conv(loader, "conv1", &model->convs[0]));
    CLA_TRY(cla_load_conv(loader, "conv2", &model->convs[1]));
    return cla_load_buffer(loader, "embed_positions", "weight",
                           CLA_SHAPE(CLA_WHISPER_FRAMES, width), &model->positions);
}

/* Buffer `i` is convolution `i`'s input, between two rows of zeros. */
static clattn_status advance(cla_stage *stage, bool *moved) {
    const clattn_model *model = stage->chain->model;
    const cla_toolkit *toolkit = &stage->chain->toolkit;
    const int64_t mel_count = model->convs[0].shape.inputs, frames = CLA_WHISPER_MEL_FRAMES;
    const cla_matrix mels = cla_matrix_of(stage->buffers[0], mel_count);
    const cla_matrix middle = cla_matrix_of(stage->buffers[1], model->width);
    cla_matrix output;
    *moved = stage->input.count >= frames;
    if (!*moved)
        return CLATTN_OK;
    CLA_TRY(cla_epilogue_run(toolkit, cla_fifo_rows(&stage->input, 0), frames, mel_count, NULL,
                             (cla_epilogue){.output = cla_matrix_from(mels, 1, 0)}));
    cla_fifo_drop(&stage->input, frames);
    CLA_TRY(cla_fifo_append(stage->output, CLA_WHISPER_FRAMES, &output));
    CLA_TRY(
        cla_conv_run(&stage->kernels[0], &model->convs[0],
                     (cla_conv_args){mels, cla_matrix_from(middle, 1, 0), frames, .gelu = true}));
    CLA_TRY(cla_conv_run(&stage->kernels[1], &model->convs[1],
                         (cla_conv_args){middle, output, CLA_WHISPER_FRAMES, .gelu = true}));
    return cla_epilogue_run(
        toolkit, output, CLA_WHISPER_FRAMES, model->width, NULL,
        (cla_epilogue){output, .residual = cla_matrix_of(model->positions, model->width)});
}

clattn_status cla_add_whisper_front(cla_chain *chain) {
    const cla_conv *convs = chain->model->convs;
    cla_stage *stage;
    CLA_TRY(cla_add_mels(chain, CLATTN_OUTPUT_WHISPER_MELS, convs[0].shape.inputs, true));
    CLA_TRY(cla_chain_add(chain, (cla_stage_kind){"convolutions", sizeof *stage, advance, NULL}, 0,
                          chain->model->width, CLA_WHISPER_FRAMES, &stage));
    for (int i = 0; i < 2; i++) {
        CLA_TRY(cla_buffer_zeros(chain->context,
                                 (int64_t)(CLA_WHISPER_MEL_FRAMES + 2) * convs[i].shape.inputs,
                                 &stage->buffers[i]));
        CLA_TRY(cla_conv_kernel(&stage->kernels[i], &convs[i]));
    }
    return CLATTN_OK;
}
