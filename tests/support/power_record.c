/* The run is stopped while its files are read, so it does not matter how they were written, or by
 * which thread. */
#include "support/power_record.h"

#include "support/support.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define NOTE POWER_FOLDER "/note"

static void close_folder(void *fd)
{
    close(*(int *)fd);
}

/* A node is held on to, so that no later one can take its inode. */
static size_t find_node(power_record *record, const char *path, const struct stat *found)
{
    for (size_t i = 1; i < record->node_count; i++)
        if (record->nodes[i].inode == found->st_ino)
            return i;
    assert_true(record->node_count < POWER_MOST_NODES);
    power_node *const node = &record->nodes[record->node_count];
    *node = (power_node){found->st_ino, found->st_mode & S_IFMT, NULL};
    if (S_ISDIR(node->type)) {
        int *const fd = ARENA_NEW(test_pool(), int, 1);
        *fd = open(path, O_PATH | O_CLOEXEC);
        MUST(*fd >= 0);
        test_defer(close_folder, fd);
    } else {
        node->anchor = text_format(POWER_FOLDER "/%zu", record->node_count);
        MUST(link(path, node->anchor) == 0);
    }
    return record->node_count++;
}

static size_t find_name(power_record *record, size_t folder, const char *path)
{
    for (size_t i = 0; i < record->name_count; i++)
        if (record->names[i].folder == folder && !strcmp(record->names[i].path, path))
            return i;
    assert_true(record->name_count < POWER_MOST_NAMES);
    record->names[record->name_count] = (power_name){folder, arena_text(test_pool(), path)};
    return record->name_count++;
}

static const power_content *read_content(const char *path, mode_t mode, const power_content *last)
{
    if (last && last->mode == mode && (S_ISLNK(mode) || file_holds(path, last->bytes)))
        return last;
    power_content *const content = ARENA_NEW(test_pool(), power_content, 1);
    content->mode = mode;
    if (S_ISREG(mode))
        content->bytes = read_bytes(path);
    content->hash = XXH3_64bits_withSeed(content->bytes.data, content->bytes.size, mode);
    return content;
}

static void note_entry(power_record *record, power_moment *now, FTSENT *entry, ino_t synced)
{
    const char *const path = entry->fts_level ? entry->fts_path + strlen("./") : ".";
    const size_t node = find_node(record, path, entry->fts_statp);
    entry->fts_number = (long)node;
    if (entry->fts_level)
        now->named[find_name(record, (size_t)entry->fts_parent->fts_number, path)] = node;
    if (entry->fts_info != FTS_D)
        now->contents[node] = read_content(
            path, entry->fts_statp->st_mode,
            record->moment_count ? record->moments[record->moment_count - 1]->contents[node]
                                 : NULL);
    if (entry->fts_statp->st_ino == synced) {
        now->synced = node;
        now->synced_path = arena_text(test_pool(), path);
    }
}

static power_moment *add_moment(power_record *record, size_t returned, const char *note)
{
    power_moment *const now = ARENA_NEW(test_pool(), power_moment, 1);
    char *callers = NULL;
    const ino_t synced = strtoull(note, &callers, 10);
    *now = (power_moment){.returned = returned, .callers = callers};
    FTS *const walk = fts_open((char *[]){(char[]){"."}, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    MUST(walk != NULL);
    for (FTSENT *entry = NULL; (entry = fts_read(walk));)
        if (!strcmp(entry->fts_name, POWER_FOLDER))
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info != FTS_DP)
            note_entry(record, now, entry, synced);
    fts_close(walk);
    assert_true(record->moment_count < POWER_MOST_MOMENTS);
    return record->moments[record->moment_count++] = now;
}

/* Returns false if it killed the run. `*kill_in` counts down to that. */
static bool follow(power_record *record, size_t returned, const char *const *arguments,
                   const char *counted, size_t *kill_in)
{
    const launch how = launch_with(launch_with_shims((launch){0}, "power.so"),
                                   text_format("POWER_NOTE=%s", scratch_path(NOTE)));
    process *const running = start_batchrun(how, arguments);
    for (;;) {
        WAIT_UNTIL(process_is_paused(running) || process_ends_within(running, 0));
        if (process_ends_within(running, 0))
            break;
        power_moment *const now = add_moment(record, returned, read_text(NOTE));
        record->sync_count += now->synced != 0;
        if (now->synced && *kill_in && !fnmatch(counted, now->synced_path, 0) && !--*kill_in) {
            now->synced = 0;
            process_kill(running, SIGKILL);
            return false;
        }
        process_signal(running, SIGCONT);
    }
    record->said = assert_exit(process_wait(running), 0).err;
    add_moment(record, returned + 1, "0");
    return true;
}

const power_record *power_record_run(const char *const *const *commands, size_t count,
                                     const char *counted, size_t kill_at)
{
    power_record *const record = ARENA_NEW(test_pool(), power_record, 1);
    record->node_count = 1;
    remove_tree(POWER_FOLDER);
    write_text(NOTE, "");
    add_moment(record, 0, "0");
    for (size_t returned = 0; returned < count;)
        returned += follow(record, returned, commands[returned], counted, &kill_at);
    return record;
}
