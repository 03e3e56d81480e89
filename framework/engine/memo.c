#include "engine/memo.h"

#include "base/path.h"
#include "base/url.h"

#include <fnmatch.h>
#include <sys/stat.h>

#define FORMAT_VERSION 1

typedef struct {
    arena pool;
    buffer outputs; /* of paths */
    name_table output_names;
    buffer inputs;
    uint64_t rows;
} memo_draft;

static bool add_outputs(step *writer, void *argument)
{
    memo_draft *const draft = argument;
    for (size_t i = 0; i < writer->files.count; i++) {
        const batchrun_file *const file = writer->files.files[i];
        if (file->role != FILE_STAGED)
            continue;
        buffer_add(&draft->outputs, (const void *)&file->wanted, sizeof file->wanted);
        name_table_set(&draft->pool, &draft->output_names, file->wanted, i);
    }
    return true;
}

static bool matches_output(memo_draft *draft, const char *pattern)
{
    const char *const *const outputs = (const char *const *)draft->outputs.data;
    const size_t count = path_wildcard(pattern) ? draft->outputs.size / sizeof *outputs : 0;
    for (size_t i = 0; i < count; i++)
        if (!fnmatch(pattern, outputs[i], FNM_PATHNAME))
            return true;
    return name_table_get(&draft->output_names, path_unescape(&draft->pool, pattern)) >= 0;
}

/* A file that the job wrote itself is no input of the job's, and the next instance may replace it.
 */
static bool add_step(step *self, void *argument)
{
    memo_draft *const draft = argument;
    const batchrun_input *const request = &self->in.settings.request;
    if (step_has_trait(self, BATCHRUN_TRAIT_ADDS))
        draft->rows += self->counters.written;
    if (!self->reads_bytes || self->status != STATUS_COMPLETED)
        return true;
    for (size_t i = 0; i < request->paths.count; i++)
        if (matches_output(draft, request->paths.items[i]))
            return true;
    pack_text(&draft->inputs, request->encoding ?: "");
    pack_number(&draft->inputs, request->paths.count);
    for (size_t i = 0; i < request->paths.count; i++)
        pack_text(&draft->inputs, url_shown(&self->pool, request->paths.items[i]));
    input_pack_position(&draft->inputs, &self->position);
    return true;
}

void memo_make(const flow *completed, buffer *memo)
{
    memo_draft draft = {0};
    flow_each_body(completed, add_outputs, &draft);
    flow_each_body(completed, add_step, &draft);
    pack_number(memo, FORMAT_VERSION);
    pack_number(memo, draft.rows);
    buffer_add(memo, draft.inputs.data, draft.inputs.size);
    buffer_free(&draft.inputs);
    buffer_free(&draft.outputs);
    arena_free(&draft.pool);
}

static uint64_t read_head(unpacker *in)
{
    in->damaged = unpack_number(in) != FORMAT_VERSION;
    return unpack_number(in);
}

uint64_t memo_rows_added(batchrun_slice memo)
{
    return read_head(&(unpacker){.rest = memo});
}

/* A URL is asked only if it had a version, and was stored whole. */
static bool can_be_read_again(input *in, const input_position *read, bool *remote)
{
    struct stat found;
    for (size_t i = 0; i < in->files.count; i++) {
        const char *const path = in->files.items[i];
        *remote |= url_is(path);
        if (url_is(path) ? !read->versions || strstr(path, URL_MASK)
                         : stat(path, &found) || !S_ISREG(found.st_mode))
            return false;
    }
    return true;
}

static bool has_changed(input *in, const input_position *read, bool *changed, error *err)
{
    error missing;
    input_verdict verdict = INPUT_SAME;
    bool remote = false;
    in->settings.remote.retry.attempts = 1;
    const bool comparable = input_list(in, &missing) && in->files.count >= read->files &&
                            can_be_read_again(in, read, &remote);
    const bool ok = !comparable || input_seek(in, read, true, &verdict, err) ||
                    (remote && err->class != ERROR_STOPPED);
    *changed = verdict == INPUT_CHANGED;
    input_close(in);
    return ok;
}

bool memo_find_changed_input(arena *pool, batchrun_slice memo, const remote_settings *remote,
                             const char **changed, error *err)
{
    unpacker in = {.rest = memo};
    read_head(&in);
    for (*changed = NULL; !*changed && in.rest.size && !in.damaged;) {
        const char *const encoding = unpack_text(&in);
        const size_t count = unpack_count(&in);
        const char **const paths = ARENA_NEW(pool, const char *, count);
        for (size_t i = 0; i < count; i++)
            paths[i] = unpack_text(&in);
        const input_position read = input_unpack_position(&in);
        input files = {.settings = {.request = {.paths = {paths, count}, .encoding = encoding},
                                    .stop = remote->stop,
                                    .remote = *remote}};
        bool differs = false;
        if (!in.damaged && !has_changed(&files, &read, &differs, err))
            return false;
        *changed = differs ? paths[0] : NULL;
    }
    return true;
}
