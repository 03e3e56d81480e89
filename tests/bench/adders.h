/* The work of the memory-coalesce row, for us and for the peer: 4 threads add 10 million items over
 * 100,000 keys, and the handler notes the key. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define ADDERS 4
#define ADDS 10000000
#define KEYS 100000

typedef struct {
    void (*add)(void *target, uint32_t key);
    void *target;
    atomic_uint seed;
    atomic_bool handled[KEYS];
} adders;

static inline void *add_share(void *argument)
{
    adders *const work = argument;
    uint64_t state = ++work->seed;
    for (size_t i = 0; i < ADDS / ADDERS; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        work->add(work->target, (uint32_t)((state >> 32) * KEYS >> 32));
    }
    return NULL;
}

static inline void add_all(adders *work)
{
    pthread_t threads[ADDERS];
    size_t started = 0;
    while (started < ADDERS && pthread_create(&threads[started], NULL, add_share, work) == 0)
        started++;
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
}

static inline void note_handled(adders *work, uint32_t key)
{
    atomic_store_explicit(&work->handled[key], true, memory_order_relaxed);
}

/* Prints the number of adds, and of keys that were handled. */
static inline void print_handled(const adders *work)
{
    size_t count = 0;
    for (size_t i = 0; i < KEYS; i++)
        count += work->handled[i];
    printf("%u %zu\n", work->seed * (ADDS / ADDERS), count);
}
