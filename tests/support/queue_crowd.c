#include "support/queue_crowd.h"

#include "base/clock.h"
#include "support/queue_jobs.h"
#include "support/support.h"

#include <stdlib.h>

enum { PRODUCERS = 4, DRAINERS = 2, KEYS_EACH = 3, KEYS = PRODUCERS * KEYS_EACH };

/* Each run signs in, and later looks whether another has since. A killed one no longer looks. */
static const char handler[] =
    "handler=echo $$ >>runs.$BATCHRUN_KEY; read n;"
    " sleep 0.01; while read run; do last=$run; done <runs.$BATCHRUN_KEY;"
    " [ $last = $$ ] || echo $BATCHRUN_KEY >>twice;"
    " [ $((n % 5)) != 0 -o $BATCHRUN_ATTEMPT != 1 ] && echo $n >>done.$BATCHRUN_KEY";

typedef struct {
    random_source dice;
    process *producers[PRODUCERS], *drainers[DRAINERS];
    size_t adding[PRODUCERS]; /* the key */
    long tried[KEYS], returned[KEYS];
    long adds;
} crowd;

static process *start_drainer(const char *follow)
{
    return START("jobs.yaml", "coalesce", "input=/dev/null", "workers=3", "delay=5ms", follow,
                 handler);
}

static void end_add(crowd *all, size_t who, bool killing)
{
    process *const running = all->producers[who];
    const outcome ended = killing ? process_kill(running, SIGKILL) : process_wait(running);
    if (!ended.signal) {
        assert_exit(ended, 0);
        all->returned[all->adding[who]] = all->tried[all->adding[who]];
    }
}

static void start_add(crowd *all, size_t who)
{
    const size_t key = all->adding[who] = who * KEYS_EACH + random_below(&all->dice, KEYS_EACH);
    all->tried[key] = ++all->adds;
    all->producers[who] = START("enqueue", "jobs.yaml", "notifications", text_format("%zu", key),
                                text_format("%ld", all->adds));
}

static void stir(crowd *all)
{
    clock_sleep((int64_t)random_below(&all->dice, 6) * MILLISECOND);
    const size_t who = random_below(&all->dice, PRODUCERS);
    end_add(all, who, !random_below(&all->dice, 2));
    start_add(all, who);
    if (random_below(&all->dice, 8))
        return;
    process **const victim = &all->drainers[random_below(&all->dice, DRAINERS)];
    const outcome ended = process_kill(*victim, SIGKILL);
    if (ended.signal != SIGKILL)
        FAIL("a drainer that follows ended with exit %d:\n%s", ended.exit_code, ended.err);
    *victim = start_drainer("follow=true");
}

void queue_crowd_run(void)
{
    crowd all = {.dice = {6}};
    for (size_t i = 0; i < DRAINERS; i++)
        all.drainers[i] = start_drainer("follow=true");
    for (size_t i = 0; i < PRODUCERS; i++)
        start_add(&all, i);
    while (all.adds < (SANITIZED ? 80 : 200))
        stir(&all);
    for (size_t i = 0; i < PRODUCERS; i++)
        end_add(&all, i, false);
    for (size_t i = 0; i < DRAINERS; i++)
        process_kill(all.drainers[i], SIGKILL);
    WAIT_UNTIL(!queue_figure("notifications", "running"));
    /* By ill luck, an innocent key may have been running alone at three of the kills. */
    assert_in_range(process_wait(start_drainer("follow=false")).exit_code, 0, 1);
    assert_exit(RUN("queue", "jobs.yaml", "notifications", "retry"), 0);
    assert_exit(process_wait(start_drainer("follow=false")), 0);

    assert_false(file_exists("twice"));
    for (size_t key = 0; key < KEYS; key++) {
        const long last = strtol(run_shell("tail -n 1 done.%zu", key).out, NULL, 10);
        /* An add that was killed may or may not have been stored. */
        assert_in_range(last, all.returned[key], all.tried[key]);
    }
}
