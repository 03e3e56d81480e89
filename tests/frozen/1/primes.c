/* A tasklet that writes the primes below a limit, and goes on from where it was after a kill. */
#include <batchrun/simple.h>

typedef struct {
    const char *path;
    int64_t below, tried;
} primes;

static const batchrun_option options[] = {
    {"path", BATCHRUN_PATH, offsetof(primes, path), .required = true, .help = "The file to write"},
    {"below", BATCHRUN_INT, offsetof(primes, below), .fallback = "100", .help = "The limit"},
    {0},
};

BATCHRUN_CHECKPOINT(restore, save, primes, tried)

static bool call(batchrun_context *context, bool *finished)
{
    primes *state = context->state;
    batchrun_file *file = context->host->output(context, state->path);
    do {
        int64_t number = ++state->tried, divisor = 2;
        while (divisor * divisor <= number && number % divisor)
            divisor++;
        char line[24];
        const bool prime = number > 1 && number < state->below && divisor * divisor > number;
        const size_t size = prime ? (size_t)sprintf(line, "%lld\n", (long long)number) : 0;
        if (!file || (prime && !context->host->append(context, file, line, size)))
            return false;
        context->host->count(context, 1, prime);
        *finished = number >= state->below;
    } while (!*finished && !context->host->checkpoint_due(context));
    return true;
}

static const batchrun_component tasklet = {
    sizeof tasklet, BATCHRUN_TASKLET, "primes", "Writes the primes below a limit",
    .version = 1, .flags = BATCHRUN_CONTAINED, .options = options, .state_size = sizeof(primes),
    .open = restore, .save = save, .call = call};
BATCHRUN_COMPONENTS(&tasklet)
