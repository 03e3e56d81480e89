#include "spec/spec.h"

static const char *const formats[] = {[LOG_TEXT] = "text", [LOG_JSON] = "json", NULL};

const batchrun_option log_options[] = {
    {"path", BATCHRUN_PATH, offsetof(log_settings, path), .required = true,
     .help = "The file to append to, or \"-\" for standard error"},
    {"format", BATCHRUN_CHOICE, offsetof(log_settings, format), .fallback = "text",
     .choices = formats},
    {0},
};
