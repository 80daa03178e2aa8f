#include "attention/plan.h"
clattn_status clattn_plan_backward(clattn_plan *plan, const clattn_attention_args *args, const clattn_gradients *gradients) {(void)plan;(void)args;(void)gradients; return CLA_FAIL(CLATTN_ERROR_UNSUPPORTED, "there is no backward pass yet");}
