/* It looks again and again, since inotify misses what other machines write to a shared folder. It
 * trusts only its own clock, since a file's times may come from another or have been set back. */
#include "components/tasklets/files_wait.h"

#include "base/digest.h"
#include "components/tasklets/pause.h"

#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

#define LOOK_INTERVAL (200 * MILLISECOND)

typedef struct {
    uint64_t count, digest;
    const char *missing; /* a pattern that names no file */
} sighting;

static bool note_file(batchrun_context *context, void *argument, const char *path)
{
    (void)context;
    sighting *const seen = argument;
    struct stat found;
    if (stat(path, &found))
        return true;
    const int64_t marks[] = {(int64_t)found.st_ino, found.st_size, found.st_ctim.tv_sec,
                             found.st_ctim.tv_nsec};
    seen->digest = digest_text(seen->digest, path);
    seen->digest = XXH3_64bits_withSeed(marks, sizeof marks, seen->digest);
    seen->count++;
    return true;
}

static bool look(batchrun_context *context, batchrun_list patterns, sighting *seen)
{
    for (size_t i = 0; i < patterns.count; i++) {
        const uint64_t before = seen->count;
        if (!context->host->visit_files(context, patterns.items[i], note_file, seen))
            return false;
        if (seen->count == before)
            seen->missing = patterns.items[i];
    }
    return true;
}

static bool time_out(batchrun_context *context, batchrun_list patterns, const sighting *seen,
                     int64_t timeout)
{
    return context->host->fail(
        context, BATCHRUN_TRANSIENT, "run the same command once it is there, or raise `timeout`",
        "%s%s has not %s after %gs", seen->missing ?: patterns.items[0],
        !seen->missing && patterns.count > 1 ? " or another file" : "",
        seen->missing ? "arrived" : "stopped changing", (double)timeout / (double)SECOND);
}

bool files_wait(batchrun_context *context, batchrun_list patterns, int64_t quiet, int64_t timeout,
                uint64_t *count)
{
    const int64_t start = clock_steady();
    int64_t changed = start;
    for (uint64_t last = 0;;) {
        sighting seen = {0};
        if (!look(context, patterns, &seen))
            return false;
        const int64_t now = clock_steady();
        changed = seen.digest == last ? changed : now;
        last = seen.digest;
        *count = seen.count;
        if (!seen.missing && now - changed >= quiet)
            return true;
        if (timeout && now - start >= timeout)
            return time_out(context, patterns, &seen, timeout);
        if (!tasklet_pause(context, LOOK_INTERVAL))
            return false;
    }
}
