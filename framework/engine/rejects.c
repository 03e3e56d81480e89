#include "engine/rejects.h"

#include "base/json_text.h"
#include "base/memory.h"
#include "engine/leasing.h"
#include "engine/progress.h"
#include "engine/worker.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define COPY_SIZE (256 * KIB)
#define LINES_AT_ONCE 4096

static bad_record *records_of(const worker *self, size_t *count)
{
    *count = self->bad_records.size / sizeof(bad_record);
    return (bad_record *)self->bad_records.data;
}

/* A chunk may hold a million bad records, and neighbours are often bad in the same way. */
static const char *keep_text(worker *self, const char *text, const char *previous)
{
    return previous && !strcmp(previous, text) ? previous : arena_text(&self->scratch, text);
}

void rejects_report(batchrun_context *context, const batchrun_origin *origin, const char *hint,
                    const char *format, ...)
{
    worker *const self = worker_of(context);
    size_t count = 0;
    const bad_record *const records = records_of(self, &count);
    const bad_record *const last = count ? &records[count - 1] : &(bad_record){0};
    arena pool = {0};
    va_list arguments;
    va_start(arguments, format);
    const char *const reason =
        progress_hidden(self->step->run, &pool, arena_format_list(&pool, format, arguments));
    va_end(arguments);
    const bad_record record = {
        .origin = origin ? *origin : (batchrun_origin){0},
        .stage = (uint16_t)((stage *)context - self->stages),
        .arrival = (uint32_t)count,
        .line = origin ? worker_line(self, origin->text) : 0,
        .reason = keep_text(self, reason, last->reason),
        .hint = hint && *hint
                    ? keep_text(self, progress_hidden(self->step->run, &pool, hint), last->hint)
                    : NULL,
    };
    arena_free(&pool);
    buffer_add(&self->bad_records, &record, sizeof record);
}

void rejects_report_for_good(batchrun_context *context, const batchrun_origin *origin,
                             const char *reason)
{
    rejects_report(context, origin, NULL, "%s", reason);
    size_t count = 0;
    bad_record *const records = records_of(worker_of(context), &count);
    records[count - 1].for_good = true;
}

bool rejects_open(step *self, error *err)
{
    if (!self->plan.skip.rejects || self->resumed.phase != PHASE_RUNNING || !self->run->store)
        return true;
    self->rejects = ledger_output(&self->files, self->plan.skip.rejects, err);
    return self->rejects;
}

static uintptr_t place_of(const bad_record *record)
{
    if (!record->origin.text)
        return UINTPTR_MAX;
    return record->line ? (uintptr_t)record->origin.text : record->origin.number;
}

static int in_source_order(const void *left, const void *right)
{
    const bad_record *const a = left;
    const bad_record *const b = right;
    if (place_of(a) != place_of(b))
        return place_of(a) < place_of(b) ? -1 : 1;
    if (a->stage != b->stage)
        return a->stage < b->stage ? -1 : 1;
    return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

/* Sorting takes memory, and a chunk is put in order again after each writer. */
static bool is_in_order(const bad_record *records, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (in_source_order(&records[i - 1], &records[i]) > 0)
            return false;
    return true;
}

/* A record that several writers refuse is one bad record. */
static void put_in_order(worker *self)
{
    size_t count = 0;
    bad_record *const records = records_of(self, &count);
    if (count < 2)
        return;
    if (!is_in_order(records, count))
        qsort(records, count, sizeof *records, in_source_order);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++) {
        const bad_record *const last = &records[kept - 1];
        const bool repeats = last->origin.text && place_of(last) == place_of(&records[i]) &&
                             last->stage >= self->step->first_branch &&
                             last->stage != records[i].stage;
        if (!repeats)
            records[kept++] = records[i];
    }
    self->bad_records.size = kept * sizeof *records;
}

static void add_member(buffer *out, const char *start, const char *text, size_t size)
{
    buffer_add_text(out, start);
    json_add_bytes(out, text, size);
}

/* Objects are not built, because this runs in turn and a feed may have millions of bad records. */
static void encode(const worker *self, const bad_record *records, size_t count, buffer *out)
{
    const char *const file = self->chunk ? self->chunk->file : NULL;
    for (const bad_record *record = records; record < records + count; record++) {
        char line[48] = ",\"line\":null,\"reason\":";
        if (record->line)
            snprintf(line, sizeof line, ",\"line\":%" PRIu64 ",\"reason\":", record->line);
        add_member(out, "{\"file\":", file, file ? strlen(file) : 0);
        add_member(out, line, record->reason, strlen(record->reason));
        if (record->hint)
            add_member(out, ",\"hint\":", record->hint, strlen(record->hint));
        add_member(out, ",\"raw\":", record->origin.text, record->origin.size);
        buffer_add(out, "}\n", 2);
    }
}

static const char *whereabouts(worker *self, const bad_record *record)
{
    if (record->line)
        return arena_format(&self->scratch, "%s:%" PRIu64, self->chunk->file, record->line);
    if (record->origin.text)
        return arena_copy(&self->scratch, record->origin.text, size_min(record->origin.size, 200));
    return self->chunk ? self->chunk->file : "a record";
}

const char *rejects_explain(worker *self, const bad_record *record)
{
    return record->hint ? arena_format(&self->scratch, "%s; %s", record->reason, record->hint)
                        : record->reason;
}

static bool would_refuse_repair(const step *owner)
{
    return owner->role != ROLE_WHOLE && !owner->provisional &&
           step_has_trait(owner, BATCHRUN_TRAIT_ADDS) &&
           (owner->writes_inside || owner->counters.written);
}

static bool fail_on(worker *self, const bad_record *record)
{
    const skip_policy *const skip = &self->step->plan.skip;
    error *const err = &self->err;
    if (skip->limit)
        error_set(err, ERROR_BAD_RECORD,
                  "%s; that is more bad records than skip.limit (%" PRId64 ")", record->reason,
                  skip->limit);
    else
        error_set(err, ERROR_BAD_RECORD, "%s", record->reason);
    error_wrap(err, "%s", whereabouts(self, record));
    if (would_refuse_repair(self->step))
        return error_hint(err, "raise skip.limit and run the same command to resume; a partitioned "
                               "step that has added rows cannot go on with a repaired input");
    return error_hint(err, "%s%srepair the %s and run the same command to resume, or %s skip.limit",
                      record->hint ?: "", record->hint ? "; or " : "",
                      record->line ? "line" : "record",
                      skip->limit ? "raise" : "allow bad records with");
}

bool rejects_within_limit(worker *self)
{
    step *const owner = self->step;
    put_in_order(self);
    size_t count = 0;
    const bad_record *const records = records_of(self, &count);
    const uint64_t limit = (uint64_t)owner->plan.skip.limit;
    const uint64_t room = limit - size_min(limit, owner->counters.skipped);
    if (count <= room || owner->acknowledgement || owner->catching_up)
        return true;
    owner->last_rejects.size = 0;
    encode(self, records, room + 1, &owner->last_rejects);
    return fail_on(self, &records[room]);
}

bool rejects_write(worker *self)
{
    step *const owner = self->step;
    size_t count = 0;
    const bad_record *const records = records_of(self, &count);
    self->counters.skipped = count;
    for (size_t i = 0; i < count; i++) {
        self->counters.read += records[i].stage == 0;
        self->counters.written -= records[i].stage >= owner->first_branch;
        if (!owner->run->store)
            progress_notice(owner->run, owner->plan.name, "%s: skipped: %s",
                            whereabouts(self, &records[i]), rejects_explain(self, &records[i]));
    }
    if (owner->acknowledgement)
        leasing_refuse_bad_records(self);
    if (!count || !owner->rejects || owner->catching_up)
        return true;
    buffer lines = {0};
    bool ok = true;
    for (size_t done = 0; ok && done < count; done += LINES_AT_ONCE) {
        lines.size = 0;
        encode(self, records + done, size_min(LINES_AT_ONCE, count - done), &lines);
        ok = compressor_append(owner->rejects, lines.data, lines.size, &self->err);
    }
    buffer_free(&lines);
    return ok;
}

static bool copy_file(const batchrun_file *from, batchrun_file *to, error *err)
{
    char *const bytes = memory_resize(NULL, COPY_SIZE, 1);
    bool ok = true;
    for (uint64_t at = 0; ok && at < from->mark.size; at += COPY_SIZE) {
        const size_t size = size_min(COPY_SIZE, from->mark.size - at);
        ok = tracked_file_read(from, bytes, size, at, err) &&
             tracked_file_append(to, bytes, size, err);
    }
    free(bytes);
    const batchrun_slice pending = compressor_pending(from);
    return ok && compressor_append(to, pending.data, pending.size, err);
}

bool rejects_publish_so_far(step *self, error *err)
{
    const buffer *const last = &self->last_rejects;
    if (!self->rejects ||
        (!self->rejects->mark.size && !compressor_pending(self->rejects).size && !last->size))
        return true;
    if (self->rejects->role == FILE_DIRECT)
        return compressor_append(self->rejects, last->data, last->size, err) &&
               compressor_finish(self->rejects, err);
    ledger copies = ledger_for(self->files.settings);
    copies.next_id = self->files.next_id++;
    batchrun_file *const copy = ledger_output(&copies, self->plan.skip.rejects, err);
    const bool ok = copy && copy_file(self->rejects, copy, err) &&
                    compressor_append(copy, last->data, last->size, err) &&
                    ledger_end_output(&copies, copy, err) && ledger_publish(&copies, err);
    ledger_clear(&copies);
    return ok;
}
