#include "layer/projections.h"

static clattn_status read_linear(clattn_linear *linear, const clattn_linear *from,
                                 const char *name) {
    CLA_TRY(cla_read_struct(linear, sizeof *linear, from, name));
    CLA_REQUIRE(linear->weight, "%s has no weight", name);
    return CLATTN_OK;
}

clattn_status cla_projections_init(cla_projections *projections, clattn_context *context,
                                   const clattn_layer_desc *desc) {
    cla_projections *p = projections;
    const bool in_out = desc->flags & CLATTN_LAYER_IN_OUT;
    const int64_t widths[] = {p->heads * p->key_dim, p->key_heads * p->key_dim,
                              p->key_heads * p->value_dim};
    const int64_t output_width = desc->output_width ? desc->output_width : desc->input_width;
    clattn_linear parts[3];
    CLA_TRY(cla_check_range("the layer's input width", desc->input_width, 1, CLA_MAX_COUNT));
    CLA_TRY(cla_check_range("the layer's output width", output_width, 1, CLA_MAX_COUNT));
    CLA_TRY(read_linear(&parts[0], desc->query, "the query projection"));
    CLA_TRY(read_linear(&parts[1], desc->key, "the key projection"));
    CLA_TRY(read_linear(&parts[2], desc->value, "the value projection"));
    CLA_TRY(cla_linear_init(&p->in, context, desc->input_width, parts, widths, 3, in_out));
    if (!desc->output)
        return CLATTN_OK;
    CLA_TRY(read_linear(&parts[0], desc->output, "the output projection"));
    return cla_linear_init(&p->out, context, p->heads * p->value_dim, parts, &output_width, 1,
                           in_out);
}
