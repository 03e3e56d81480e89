/* A SQL function: gcd(a, b) is the greatest common divisor of two integers, or null if one is. */
#include <batchrun/plugin.h>

static void compute(batchrun_call *call)
{
    for (size_t i = 0; i < 2; i++) {
        const batchrun_value *value = &call->arguments[i];
        if (value->kind == BATCHRUN_VALUE_NULL)
            return;
        if (value->kind != BATCHRUN_VALUE_INTEGER || value->integer < 0) {
            call->fail(call, "argument %zu is not an integer from 0 up", i + 1);
            return;
        }
    }
    int64_t a = call->arguments[0].integer, b = call->arguments[1].integer;
    while (b) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    call->give_integer(call, a);
}

static const batchrun_function gcd = {
    .size = sizeof gcd,
    .name = "gcd",
    .help = "The greatest common divisor of two integers",
    .argument_count = 2,
    .version = 1,
    .call = compute,
};
static const batchrun_function *const functions[] = {&gcd, NULL};
BATCHRUN_PLUGIN(NULL, NULL, functions)
