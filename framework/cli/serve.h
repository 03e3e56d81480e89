/* What the files of `batchrun serve` share: the JSON behind each of the dashboard's views. */
#pragma once

#include "cli/command.h"
#include "modules/web/server.h"

typedef struct {
    invocation *call; /* its pool lasts as long as the request */
    repository *store;
    const web_query *query;
    web_status refusal; /* the status if a view fails */
    error err;
} serve_request;

/* Each gives an object, or NULL with the request's error set. */
json_t *serve_jobs(serve_request *request);
json_t *serve_job(serve_request *request);
json_t *serve_execution(serve_request *request);
json_t *serve_queue(serve_request *request);

/* Sets the error, and returns NULL. */
json_t *serve_refuse(serve_request *request, web_status status, const char *message,
                     const char *hint);
/* A positive number from the URL, or 0 if it has none of that name. Refuses anything else. */
bool serve_number(serve_request *request, const char *name, int64_t *number);
/* As `report_json`, with each step's bytes done and total. */
json_t *serve_report(const execution_report *report);
/* Sets each key of the object, the name of a queue, to its counts. */
bool serve_count_queues(serve_request *request, json_t *queues);

/* The values of each job's parameters, as far as the job file, the environment and secrets' files
 * give them. */
const param_values *serve_known_secrets(invocation *call);
/* Users' data as a JSON string, without those secrets and cut short if it is long. */
json_t *serve_excerpt(invocation *call, const param_values *secrets, batchrun_slice data);
/* The first records in the rejects file of a step that has ended. */
json_t *serve_rejects(invocation *call, const execution_report *report, const step_report *step);
