/* The disk promises no more than POSIX does. A file's bytes and mode are safe as of its last sync,
 * and a name as of its folder's last sync. Each later change, to one name or one file, may survive
 * or not, whatever becomes of the others, and a file may be torn between its old and new sectors.
 * Only a rename is atomic: its two names share one fate, and a sync of either folder settles both.
 *
 * Of all the combinations, these are tried at each moment: all names survive or none, while all
 * data survives, is lost or is torn; and each change alone meets another fate than all the others.
 */
#include "support/power_disk.h"

#include "support/support.h"
#include "support/swept_job.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SECTOR = 512 };

typedef enum { LOST, KEPT, TORN } fate;

typedef struct {
    fate names, data;
    size_t group, node; /* the exception, if not 0 */
    fate exception;
    const char *path;
} power_cut;

typedef struct {
    const power_record *record;
    size_t moment;
    power_moment safe, cached;
    size_t groups[POWER_MOST_NAMES]; /* names that renames have tied have the same, from 1 */
    const power_state *known, *found;
} disk;

static void tie(disk *self, size_t from, size_t to)
{
    const size_t merged = self->groups[from], group = self->groups[to];
    for (size_t i = 0; i < self->record->name_count; i++)
        if (self->groups[i] == merged)
            self->groups[i] = group;
}

static void advance(disk *self, const power_moment *now)
{
    const size_t count = self->record->name_count;
    for (size_t to = 0; to < count; to++)
        for (size_t from = 0; now->named[to] && from < count; from++)
            if (from != to && self->cached.named[from] == now->named[to])
                tie(self, from, to);
    memcpy(self->cached.named, now->named, sizeof now->named);
    self->cached.returned = now->returned;
    for (size_t node = 0; node < self->record->node_count; node++) {
        if (!now->contents[node])
            continue;
        self->cached.contents[node] = now->contents[node];
        if (!self->safe.contents[node]) {
            power_content *const empty = ARENA_NEW(test_pool(), power_content, 1);
            empty->mode = now->contents[node]->mode;
            self->safe.contents[node] =
                now->contents[node]->bytes.size ? empty : now->contents[node];
        }
    }
}

static void sync_node(disk *self, size_t node)
{
    bool settled[POWER_MOST_NAMES + 1] = {false};
    self->safe.contents[node] = self->cached.contents[node];
    for (size_t i = 0; i < self->record->name_count; i++)
        settled[self->groups[i]] |= self->record->names[i].folder == node;
    for (size_t i = 0; i < self->record->name_count; i++)
        if (settled[self->groups[i]]) {
            self->safe.named[i] = self->cached.named[i];
            self->groups[i] = i + 1;
        }
}

static void sync_remote_file(disk *self)
{
    for (size_t i = 0; i < self->record->name_count; i++)
        if (!strcmp(self->record->names[i].path, REMOTE_FILE))
            sync_node(self, self->cached.named[i]);
}

static bool is_among(const power_state *state, uint64_t hash)
{
    while (state && state->hash != hash)
        state = state->earlier;
    return state != NULL;
}

static power_entry entry_after(const disk *self, power_cut cut, size_t name)
{
    const fate of_name = self->groups[name] == cut.group ? cut.exception : cut.names;
    const size_t node = (of_name == KEPT ? &self->cached : &self->safe)->named[name];
    const fate of_data = node == cut.node ? cut.exception : cut.data;
    const power_content *const safe = self->safe.contents[node];
    const power_content *const cached = self->cached.contents[node];
    return (power_entry){name, node, of_data == LOST ? safe : cached,
                         of_data == KEPT ? cached : safe};
}

static const char *describe(power_cut cut)
{
    static const char *const fates[] = {"lost", "kept", "torn"};
    const char *const rule =
        text_format("unsynced names %s and data %s", fates[cut.names], fates[cut.data]);
    return cut.path ? text_format("%s, but the %s %s %s", rule, cut.node ? "data of" : "name",
                                  cut.path, fates[cut.exception])
                    : rule;
}

static void try_cut(disk *self, power_cut cut)
{
    power_entry entries[POWER_MOST_NAMES];
    bool reachable[POWER_MOST_NODES] = {[1] = true};
    size_t count = 0;
    uint64_t hash = self->cached.returned;
    for (size_t name = 0; name < self->record->name_count; name++) {
        const power_entry entry = entry_after(self, cut, name);
        if (!entry.node || !reachable[self->record->names[name].folder])
            continue;
        reachable[entry.node] = true;
        entries[count++] = entry;
        hash = random_mix(random_mix(hash) + name * POWER_MOST_NODES + entry.node);
        if (entry.even)
            hash = random_mix(hash + entry.even->hash) + entry.odd->hash;
    }
    if (is_among(self->found, hash) || is_among(self->known, hash))
        return;
    power_entry *const kept = ARENA_NEW(test_pool(), power_entry, count);
    memcpy(kept, entries, count * sizeof *kept);
    power_state *const state = ARENA_NEW(test_pool(), power_state, 1);
    *state = (power_state){self->found,           kept, count,        self->moment,
                           self->cached.returned, hash, describe(cut)};
    self->found = state;
}

static void try_exceptions(disk *self, fate rule)
{
    const fate other = rule == LOST ? KEPT : LOST;
    for (size_t i = 0; i < self->record->name_count; i++) {
        const char *const path = self->record->names[i].path;
        const size_t node = self->cached.named[i];
        if (node != self->safe.named[i])
            try_cut(self, (power_cut){rule, rule, self->groups[i], 0, other, path});
        if (self->cached.contents[node] != self->safe.contents[node]) {
            try_cut(self, (power_cut){rule, rule, 0, node, other, path});
            try_cut(self, (power_cut){rule, rule, 0, node, TORN, path});
        }
    }
}

const power_state *power_states(const power_record *record, const bool *left_out,
                                const power_state *known)
{
    disk self = {record, .safe = *record->moments[0], .known = known};
    for (size_t i = 0; i < record->name_count; i++)
        self.groups[i] = i + 1;
    for (; self.moment < record->moment_count; self.moment++) {
        const power_moment *const now = record->moments[self.moment];
        advance(&self, now);
        sync_remote_file(&self);
        for (fate names = LOST; names <= KEPT; names++) {
            for (fate data = LOST; data <= TORN; data++)
                try_cut(&self, (power_cut){.names = names, .data = data});
            try_exceptions(&self, names);
        }
        if (now->synced && !(left_out && left_out[self.moment]))
            sync_node(&self, now->synced);
    }
    return self.found;
}

/* A torn file has its new size, and zeros where its old bytes do not reach. */
static batchrun_slice bytes_of(const power_entry *entry, arena *pool)
{
    const batchrun_slice even = entry->even->bytes, odd = entry->odd->bytes;
    if (entry->even == entry->odd)
        return even;
    char *const torn = arena_copy(pool, even.data ?: "", even.size);
    for (size_t at = SECTOR; at < even.size; at++)
        if (at / SECTOR % 2)
            torn[at] = at < odd.size ? odd.data[at] : '\0';
    return (batchrun_slice){torn, even.size};
}

static void restore_entry(const power_node *node, const char *path, const power_entry *entry)
{
    MUST((S_ISDIR(node->type) ? mkdir(path, 0777) : link(node->anchor, path)) == 0);
    if (!S_ISREG(node->type))
        return;
    arena pool = {0};
    const batchrun_slice bytes = bytes_of(entry, &pool);
    /* Emptying it first would have ext4 write it out at once. */
    if (!file_holds(path, bytes)) {
        const int fd = open(path, O_WRONLY | O_CLOEXEC);
        MUST(fd >= 0 && write(fd, bytes.data ?: "", bytes.size) == (ssize_t)bytes.size &&
             ftruncate(fd, (off_t)bytes.size) == 0 && close(fd) == 0);
    }
    MUST(chmod(path, entry->even->mode & ALLPERMS) == 0);
    arena_free(&pool);
}

void power_restore(const power_record *record, const power_state *state)
{
    for (size_t i = 0; i < record->name_count; i++)
        remove_tree(record->names[i].path);
    for (const char *const *path = list_files("."); *path; path++)
        if (strncmp(*path, POWER_FOLDER, strlen(POWER_FOLDER)) != 0)
            remove_tree(*path);
    for (const power_entry *entry = state->entries; entry < state->entries + state->count; entry++)
        restore_entry(&record->nodes[entry->node], record->names[entry->name].path, entry);
}
