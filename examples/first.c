#include <clattn/clattn.h>
#include <stdio.h>

int main(void) {
    const float x[3][2] = {{1, 0}, {0, 1}, {1, 1}}; /* 3 frames of 2 channels */
    float y[3][2] = {{0}};
    clattn_mask mask = {sizeof mask, CLATTN_MASK_WINDOW, .window_left = 1};
    clattn_attention_desc desc = {sizeof desc, .query_count = 3, .key_dim = 2, .mask = &mask};
    clattn_context *context;
    int failed = clattn_context_create(NULL, &context) || clattn_attend(context, &desc, x, x, x, y);
    printf("%.3f %.3f %s\n", y[2][0], y[2][1], failed ? clattn_last_error() : "");
    clattn_context_destroy(context);
    return failed;
}
