#include "spec/plugins.h"

#include "base/buffer.h"
#include "base/digest.h"
#include "base/memory.h"
#include "base/text.h"
#include "spec/options.h"
#include "spec/plugin_descriptors.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sqlite3.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENTRY_POINT "batchrun_plugin_entry"
#define BUILD_HINT "build it with: cc -shared -fPIC -o NAME.so NAME.c"

static const size_t current_sizes[] = {BATCHRUN_STAMPED(BATCHRUN_STAMP_SIZE_)};

/* Lists of pointers. */
typedef struct {
    buffer components, sources, functions;
} gathered;

static void add_pointer(buffer *list, const void *pointer)
{
    buffer_add(list, (const void *)&pointer, sizeof pointer);
}

/* Ends it with NULL, and moves it to the arena. */
static const void *keep_list(arena *pool, buffer *list)
{
    void *const kept = arena_array(pool, list->size / sizeof(void *) + 1, sizeof(void *));
    if (list->size)
        memcpy(kept, list->data, list->size);
    buffer_free(list);
    return kept;
}

/* ---- The file ---- */

/* The loader maps a file without looking at its length, and dies of SIGBUS on a partial copy. */
static bool is_cut_short(int fd, const struct stat *file)
{
    ElfW(Ehdr) header;
    return pread(fd, &header, sizeof header, 0) == sizeof header &&
           memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_ehsize == sizeof header &&
           header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize > (uint64_t)file->st_size;
}

static bool check_file(const plugin_review *review)
{
    const int fd = open(review->plugin->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return plugin_refuse(review, "its path is relative to the job file; " BUILD_HINT, "%s",
                             strerror(errno));
    struct stat file;
    const bool regular = fstat(fd, &file) == 0 && S_ISREG(file.st_mode);
    const bool cut = regular && is_cut_short(fd, &file);
    close(fd);
    if (!regular)
        return plugin_refuse(review, "name the shared object itself", "it is not a file");
    return !cut || plugin_refuse(review, "copy or build it again", "the file is cut short");
}

static const batchrun_plugin *enter(const plugin_review *review)
{
    const char *const path = review->plugin->path;
    void *const loaded = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!loaded) {
        const char *const cause = dlerror();
        const bool repeats = strncmp(cause, path, strlen(path)) == 0 && cause[strlen(path)] == ':';
        plugin_refuse(review, BUILD_HINT, "%s", repeats ? cause + strlen(path) + 2 : cause);
        return NULL;
    }
    __typeof__(batchrun_plugin_entry) *const entry = dlsym(loaded, ENTRY_POINT);
    const batchrun_plugin *const given = entry ? entry() : NULL;
    if (!given)
        plugin_refuse(review, "end its source with BATCHRUN_PLUGIN or BATCHRUN_COMPONENTS", "%s",
                      entry ? ENTRY_POINT " returned NULL" : "it does not export " ENTRY_POINT);
    return given;
}

static bool read_sizes(const plugin_review *review, const batchrun_plugin *whole, size_t *sizes)
{
    if (!whole->abi || !whole->sizes)
        return plugin_refuse(review, "let BATCHRUN_PLUGIN fill it in",
                             "its descriptor has no `abi` or no `sizes`");
    if (whole->abi > BATCHRUN_ABI)
        return plugin_refuse(review, PLUGIN_NEWER_HINT,
                             "it has the newer ABI %u, and this batchrun has ABI %d", whole->abi,
                             BATCHRUN_ABI);
    for (size_t i = 0; i < whole->size_count; i++) {
        if (i >= COUNT_OF(current_sizes) || whole->sizes[i] > current_sizes[i])
            return plugin_refuse(review, PLUGIN_NEWER_HINT, "it was built for a newer ABI");
        sizes[i] = whole->sizes[i];
    }
    return true;
}

/* ---- What it adds ---- */

#define ITEMS(type, list) ((const type *const *)(const void *)(list).data)
#define ITEM_COUNT(list) ((list).size / sizeof(void *))
#define TAKEN_HINT "give it another name, or list the plugin only once"

static bool add_component(const plugin_review *review, gathered *all,
                          const batchrun_component *given)
{
    const batchrun_component *const added = plugin_take_component(review, given);
    for (size_t i = 0; added && i < ITEM_COUNT(all->components); i++) {
        const batchrun_component *const other = ITEMS(batchrun_component, all->components)[i];
        if (other->kind == added->kind && strcmp(other->type, added->type) == 0)
            return plugin_refuse(review, TAKEN_HINT, "duplicate type: there is already a %s \"%s\"",
                                 spec_kind_name(added->kind), added->type);
    }
    if (added)
        add_pointer(&all->components, added);
    return added != NULL;
}

static bool add_source(const plugin_review *review, gathered *all, const batchrun_source *given)
{
    const batchrun_source *const added = plugin_take_source(review, given);
    for (size_t i = 0; added && i < ITEM_COUNT(all->sources); i++)
        if (strcasecmp(ITEMS(batchrun_source, all->sources)[i]->scheme, added->scheme) == 0)
            return plugin_refuse(review, TAKEN_HINT,
                                 "duplicate scheme: there is already a source for %s://",
                                 added->scheme);
    if (added)
        add_pointer(&all->sources, added);
    return added != NULL;
}

/* Expressions compute some of SQLite's functions without it, so none may be replaced. */
static bool is_built_in_function(const char *name)
{
    sqlite3 *connection = NULL;
    sqlite3_stmt *row = NULL;
    sqlite3_open(":memory:", &connection);
    sqlite3_prepare_v2(connection,
                       "SELECT 1 WHERE lower(?) IN "
                       "(SELECT name FROM pragma_function_list UNION SELECT 'regexp')",
                       -1, &row, NULL);
    sqlite3_bind_text(row, 1, name, -1, SQLITE_STATIC);
    const bool exists = sqlite3_step(row) == SQLITE_ROW;
    sqlite3_finalize(row);
    sqlite3_close(connection);
    return exists || sqlite3_keyword_check(name, (int)strlen(name));
}

static bool add_function(const plugin_review *review, gathered *all, const batchrun_function *given)
{
    const batchrun_function *const added = plugin_take_function(review, given);
    if (!added)
        return false;
    bool taken = is_built_in_function(added->name);
    for (size_t i = 0; i < ITEM_COUNT(all->functions); i++)
        taken |= strcasecmp(ITEMS(batchrun_function, all->functions)[i]->name, added->name) == 0;
    if (taken)
        return plugin_refuse(review, TAKEN_HINT, "duplicate function: SQL already has \"%s\"",
                             added->name);
    add_pointer(&all->functions, added);
    return true;
}

static bool add_all(const plugin_review *review, gathered *all, const batchrun_plugin *whole)
{
    size_t count = 0;
    bool ok = true;
    for (size_t i = 0; whole->components && whole->components[i]; i++, count++)
        ok = add_component(review, all, whole->components[i]) && ok;
    for (size_t i = 0; whole->sources && whole->sources[i]; i++, count++)
        ok = add_source(review, all, whole->sources[i]) && ok;
    for (size_t i = 0; whole->functions && whole->functions[i]; i++, count++)
        ok = add_function(review, all, whole->functions[i]) && ok;
    return count ? ok
                 : plugin_refuse(review, "list them in BATCHRUN_PLUGIN",
                                 "it has no components, sources or functions");
}

static bool add_plugin(const plugin_review *review, const batchrun_plugin *given,
                       plugin_file *plugin, gathered *all)
{
    const batchrun_plugin *const whole =
        given ? plugin_take(review, "its descriptor", given, offsetof(batchrun_plugin, sources),
                            sizeof *given)
              : NULL;
    plugin->first_component = ITEM_COUNT(all->components);
    const bool ok =
        whole && read_sizes(review, whole, plugin->sizes) && add_all(review, all, whole);
    plugin->end_component = ITEM_COUNT(all->components);
    return ok;
}

static gathered gather_known(const component_registry *known)
{
    gathered all = {0};
    for (size_t i = 0; i < known->count; i++)
        add_pointer(&all.components, known->items[i]);
    for (size_t i = 0; known->sources && known->sources[i]; i++)
        add_pointer(&all.sources, known->sources[i]);
    for (size_t i = 0; known->functions && known->functions[i]; i++)
        add_pointer(&all.functions, known->functions[i]);
    return all;
}

/* A copy of a registry, with room for more plugins after its own. */
static component_registry *widen(arena *pool, const component_registry *known, size_t more,
                                 plugin_file **added)
{
    component_registry *const wider = ARENA_NEW(pool, component_registry, 1);
    plugin_file *const plugins = ARENA_NEW(pool, plugin_file, known->plugin_count + more);
    for (size_t i = 0; i < known->plugin_count; i++)
        plugins[i] = known->plugins[i];
    *wider = *known;
    wider->plugins = plugins;
    wider->plugin_count += more;
    *added = plugins + known->plugin_count;
    return wider;
}

static void keep_gathered(arena *pool, gathered *all, component_registry *wider)
{
    wider->count = ITEM_COUNT(all->components);
    wider->items = keep_list(pool, &all->components);
    wider->sources = keep_list(pool, &all->sources);
    wider->functions = keep_list(pool, &all->functions);
}

const component_registry *plugins_add_own(arena *pool, const component_registry *known,
                                          const batchrun_plugin *own, diagnostics *found)
{
    gathered all = gather_known(known);
    plugin_file *plugin = NULL;
    component_registry *const wider = widen(pool, known, 1, &plugin);
    plugin->path = "in this program";
    const bool ok = add_plugin(&(plugin_review){pool, plugin, {0}, found}, own, plugin, &all);
    keep_gathered(pool, &all, wider);
    return ok ? wider : NULL;
}

const component_registry *plugins_load(arena *pool, const component_registry *known,
                                       batchrun_list paths, const node *declared,
                                       diagnostics *found)
{
    gathered all = gather_known(known);
    plugin_file *plugins = NULL;
    component_registry *const wider = widen(pool, known, paths.count, &plugins);
    bool ok = true;
    for (size_t i = 0; i < paths.count; i++) {
        const node *const item =
            node_item_count(declared) == paths.count ? node_item(declared, i) : declared;
        const plugin_review review = {pool, &plugins[i], item->place, found};
        plugins[i].path = paths.items[i];
        const bool present = check_file(&review);
        if (present && known->before_plugin)
            known->before_plugin(paths.items[i]);
        ok = present && add_plugin(&review, enter(&review), &plugins[i], &all) && ok;
    }
    keep_gathered(pool, &all, wider);
    return ok ? wider : NULL;
}

const plugin_file *plugins_find(const component_registry *registry,
                                const batchrun_component *component)
{
    for (size_t i = 0; i < registry->plugin_count; i++) {
        const plugin_file *const plugin = &registry->plugins[i];
        for (size_t j = plugin->first_component; j < plugin->end_component; j++)
            if (registry->items[j] == component)
                return plugin;
    }
    return NULL;
}

uint64_t plugins_digest_functions(const component_registry *registry, const char *sql,
                                  uint64_t digest)
{
    for (size_t i = 0; registry->functions && registry->functions[i]; i++) {
        const batchrun_function *const function = registry->functions[i];
        if (text_has_word(sql, function->name))
            digest += digest_number(digest_text(0, function->name), function->version);
    }
    return digest;
}

void plugins_adopt(const plugin_file *plugin, batchrun_stamp stamp, void *whole, const void *given)
{
    const size_t size = plugin ? plugin->sizes[stamp] : current_sizes[stamp];
    memcpy(whole, given, size);
    memset((char *)whole + size, 0, current_sizes[stamp] - size);
}
