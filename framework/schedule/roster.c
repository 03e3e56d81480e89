#include "schedule/roster.h"

#include "base/buffer.h"
#include "engine/job.h"

#include <stdlib.h>

/* Entries and records both start with their job's name. */
static int by_job(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

_Static_assert(offsetof(roster_entry, plan.job) == 0 && offsetof(schedule_record, job) == 0,
               "by_job reads the first member");

/* What checking binds is dropped job by job, or a large file's would add up. */
static void check_job(const job_spec *job, diagnostics *found)
{
    arena scratch = {0};
    diagnostics own = {.pool = &scratch};
    job_check(job, spec_default_params(&scratch, job), &own);
    for (const diagnostic *item = own.first; item; item = item->next)
        diagnostics_add(found, item->place, item->hint, "%s", item->message);
    arena_free(&scratch);
}

bool roster_load(roster *list, const spec_file *file, const job_spec *only, diagnostics *found)
{
    const size_t mistakes = found->count;
    list->file = arena_text(&list->pool, file->name);
    list->entries = ARENA_NEW(&list->pool, roster_entry, file->job_count);
    list->whole = !only;
    for (const job_spec *job = file->jobs; job < file->jobs + file->job_count; job++) {
        if (!job->schedule || (only && job != only))
            continue;
        schedule_load(&list->pool, job, &list->entries[list->count++].plan, found);
        check_job(job, found);
    }
    qsort(list->entries, list->count, sizeof *list->entries, by_job);
    return found->count == mistakes;
}

roster_entry *roster_find(const roster *list, const char *job)
{
    if (!list->entries)
        return NULL;
    return bsearch(&job, list->entries, list->count, sizeof *list->entries, by_job);
}

/* Without a rule, the schedule counts as new if it ever comes back. */
static void retire_others(const roster *list, const schedule_record *records, size_t count,
                          buffer *changes)
{
    for (const schedule_record *record = records; record < records + count; record++) {
        const schedule_change change = {record->job,      record->track,    "", "",
                                        record->position, record->position, 0};
        if (*record->rule && !roster_find(list, record->job))
            buffer_add(changes, &change, sizeof change);
    }
}

static void adopt(roster_entry *entry, const schedule_record *record, int64_t now, buffer *changes)
{
    schedule_change change;
    if (schedule_adopt(&entry->plan, record, now, &change))
        buffer_add(changes, &change, sizeof change);
    entry->wake =
        record && record->unfinished ? now : schedule_first_unsettled(&entry->plan, record, now);
}

bool roster_register(roster *list, repository *store, int64_t now, error *err)
{
    arena pool = {0};
    buffer changes = {0};
    schedule_record *records = NULL;
    size_t count = 0;
    const schedule *const only = list->whole ? NULL : &list->entries->plan;
    bool ok = repository_schedules(store, list->file, only ? only->job : NULL,
                                   only ? only->track : "", &pool, &records, &count, err);
    if (ok) {
        qsort(records, count, sizeof *records, by_job);
        for (roster_entry *entry = list->entries; entry < list->entries + list->count; entry++)
            adopt(entry, bsearch(entry, records, count, sizeof *records, by_job), now, &changes);
        retire_others(list, records, count, &changes);
        ok = !changes.size ||
             repository_change_schedules(store, list->file, (const schedule_change *)changes.data,
                                         changes.size / sizeof(schedule_change), err);
    }
    buffer_free(&changes);
    arena_free(&pool);
    return ok;
}

bool roster_next_move(const roster *list, const roster_entry *entry, repository *store, int64_t now,
                      schedule_move *move, error *err)
{
    const schedule *const plan = &entry->plan;
    arena pool = {0};
    bool ok = true;
    do {
        schedule_record *record = NULL;
        size_t count = 0;
        *move = (schedule_move){.kind = MOVE_DROP};
        ok = repository_schedules(store, list->file, plan->job, plan->track, &pool, &record, &count,
                                  err);
        if (count)
            *move = schedule_decide(plan, record, entry->seen, now);
        else /* The state file has been replaced, and the time that woke us is still due. */
            schedule_adopt(plan, NULL, entry->wake - 1, &move->change);
        ok = ok && (move->kind != MOVE_DROP ||
                    repository_change_schedules(store, list->file, &move->change, 1, err));
    } while (ok && move->kind == MOVE_DROP);
    arena_free(&pool);
    return ok;
}

bool roster_pass(const roster *list, const schedule *plan, repository *store, int64_t time,
                 error *err)
{
    arena pool = {0};
    schedule_record *record = NULL;
    size_t count = 0;
    bool ok = repository_schedules(store, list->file, plan->job, plan->track, &pool, &record,
                                   &count, err);
    if (ok && count && record->position < time) {
        const schedule_change change = {
            plan->job, plan->track, record->rule, record->timezone, record->position, time, 0};
        ok = repository_change_schedules(store, list->file, &change, 1, err);
    }
    arena_free(&pool);
    return ok;
}
