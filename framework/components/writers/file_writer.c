/* The number of records written is the whole checkpoint: it says which file is current and how many
 * records that holds. A full file is ended at once, and the next is begun only by a record. */
#include "components/writers/file_writer.h"

#include "base/memory.h"
#include "base/path.h"
#include "io/compression.h"
#include "io/paths.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#define NUMBER_MARK "{n}"

struct file_progress {
    uint64_t records;    /* in all files */
    batchrun_file *file; /* NULL between two files */
    buffer edge;         /* a head or a foot */
    buffer name;
};

static void add_number(buffer *name, uint64_t number)
{
    char digits[24];
    buffer_add(name, digits, (size_t)snprintf(digits, sizeof digits, "%05" PRIu64, number));
}

/* Such as .csv or .csv.gz; or else the name's end. */
static const char *extension_of(const char *name)
{
    const char *const dot = strrchr(name, '.');
    if (!dot || dot == name)
        return name + strlen(name);
    const char *const inner = memrchr(name + 1, '.', (size_t)(dot - name - 1));
    return inner && compression_of_name(name) ? inner : dot;
}

/* Valid until the next call. */
static const char *numbered_path(const file_writer *self, uint64_t number)
{
    buffer *const name = &self->progress->name;
    name->size = 0;
    const char *rest = self->path;
    for (const char *mark; (mark = strstr(rest, NUMBER_MARK)); rest = mark + strlen(NUMBER_MARK)) {
        buffer_add(name, rest, (size_t)(mark - rest));
        add_number(name, number);
    }
    if (rest == self->path) {
        rest = extension_of(path_name(rest));
        buffer_add(name, self->path, (size_t)(rest - self->path));
        buffer_add(name, "-", 1);
        add_number(name, number);
    }
    buffer_add(name, rest, strlen(rest) + 1);
    return name->data;
}

static uint64_t records_in_file(const file_writer *self)
{
    return self->roll ? self->progress->records % (uint64_t)self->roll : self->progress->records;
}

static bool open_current(batchrun_context *context)
{
    const file_writer *const self = context->state;
    struct file_progress *const progress = self->progress;
    if (!progress->file)
        progress->file = context->host->output(
            context, self->roll ? numbered_path(self, progress->records / (uint64_t)self->roll + 1)
                                : self->path);
    return progress->file;
}

static bool append(batchrun_context *context, const char *data, size_t size)
{
    const file_writer *const self = context->state;
    return !size || context->host->append(context, self->progress->file, data, size);
}

static bool write_head(batchrun_context *context)
{
    const file_writer *const self = context->state;
    buffer *const head = &self->progress->edge;
    head->size = 0;
    if (self->format->head)
        self->format->head(context, head);
    return open_current(context) && append(context, head->data, head->size);
}

static bool write_foot(batchrun_context *context, uint64_t records)
{
    const file_writer *const self = context->state;
    buffer *const foot = &self->progress->edge;
    foot->size = 0;
    if (self->format->foot)
        self->format->foot(context, foot, records);
    return append(context, foot->data, foot->size);
}

bool file_writer_check(batchrun_context *context, const file_format *format)
{
    file_writer *const self = context->state;
    self->format = format;
    self->progress = context->host->allocate(context, sizeof *self->progress);
    context->host->declare_traits(context, BATCHRUN_TRAIT_REPLACES);
    if (self->roll && paths_is_stream(self->path))
        return context->host->fail(context, BATCHRUN_BAD_OPTION,
                                   "give `path` a file's name, or remove `roll`",
                                   "`roll` makes numbered files, so it cannot write to %s",
                                   strcmp(self->path, "-") == 0 ? "standard output" : self->path);
    return true;
}

bool file_writer_open_after(batchrun_context *context, unpacker *saved)
{
    const file_writer *const self = context->state;
    self->progress->records = saved->rest.size ? unpack_number(saved) : 0;
    if (saved->damaged)
        return context->host->fail(context, BATCHRUN_FATAL, "start over with --fresh",
                                   "the checkpoint of %s is damaged", self->path);
    const bool between_files = self->progress->records && !records_in_file(self);
    return between_files || open_current(context);
}

bool file_writer_open(batchrun_context *context, batchrun_slice saved)
{
    return file_writer_open_after(context, &(unpacker){.rest = saved});
}

bool file_writer_save_after(batchrun_context *context, buffer *own)
{
    const file_writer *const self = context->state;
    pack_number(own, self->progress->records);
    context->host->save(context, own->data, own->size);
    buffer_free(own);
    return true;
}

bool file_writer_save(batchrun_context *context)
{
    return file_writer_save_after(context, &(buffer){0});
}

/* Writes `count` records, for which the current file has room. */
static bool write_records(batchrun_context *context, batchrun_slice text, uint64_t count)
{
    const file_writer *const self = context->state;
    struct file_progress *const progress = self->progress;
    const bool first = !records_in_file(self);
    const size_t skipped = first ? self->format->separator_size : 0;
    if ((first && !write_head(context)) ||
        !append(context, text.data + skipped, text.size - skipped))
        return false;
    progress->records += count;
    if (records_in_file(self))
        return true;
    const bool ok = write_foot(context, (uint64_t)self->roll) &&
                    context->host->end_output(context, progress->file);
    progress->file = NULL;
    return ok;
}

bool file_writer_write(batchrun_context *context)
{
    const file_writer *const self = context->state;
    const file_worker *const out = context->worker;
    const batchrun_slice text = out->borrowed.size ? out->borrowed : buffer_slice(&out->text);
    size_t start = 0;
    for (uint64_t done = 0; done < out->records;) {
        uint64_t count = out->records - done;
        size_t end = text.size;
        if (self->roll) {
            count = size_min(count, (uint64_t)self->roll - records_in_file(self));
            memcpy(&end, out->ends.data + (done + count - 1) * sizeof end, sizeof end);
        }
        if (!write_records(context, (batchrun_slice){text.data + start, end - start}, count))
            return false;
        done += count;
        start = end;
    }
    return true;
}

bool file_writer_settle(batchrun_context *context, bool kept)
{
    (void)kept;
    file_worker *const out = context->worker;
    out->text.size = out->ends.size = out->borrowed.size = 0;
    out->records = 0;
    return true;
}

/* Files that an earlier, longer run left would pass for part of this one's output. */
static void withdraw_following(batchrun_context *context)
{
    const file_writer *const self = context->state;
    const uint64_t records = self->progress->records;
    const uint64_t last = records ? (records - 1) / (uint64_t)self->roll + 1 : 1;
    for (uint64_t number = last + 1;; number++) {
        const char *const path = numbered_path(self, number);
        struct stat status;
        if (lstat(path, &status) != 0)
            return;
        context->host->withdraw_output(context, path);
    }
}

bool file_writer_finish(batchrun_context *context)
{
    const file_writer *const self = context->state;
    if (!self->progress->records && !write_head(context))
        return false;
    if (self->progress->file && !write_foot(context, records_in_file(self)))
        return false;
    if (self->roll)
        withdraw_following(context);
    return true;
}

void file_writer_stop(batchrun_context *context)
{
    file_worker *const out = context->worker;
    buffer_free(&out->text);
    buffer_free(&out->ends);
    fields_free_picker(&out->picker);
}

void file_writer_close(batchrun_context *context)
{
    const file_writer *const self = context->state;
    buffer_free(&self->progress->edge);
    buffer_free(&self->progress->name);
}
