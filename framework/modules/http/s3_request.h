/* From an s3:// URL and the AWS_* variables to a signed request, and back from its XML reply. */
#pragma once

#include "modules/http/client.h"

typedef struct {
    const char *bucket;
    const char *key; /* as it is, not percent-encoded; may be empty */
} s3_name;

bool s3_parse(arena *pool, const char *url, s3_name *name, error *err);
/* Percent-encodes a query's value. */
const char *s3_escape(arena *pool, const char *text);
/* A key of a listing with encoding-type=url, in which + is a space. */
const char *s3_unescape(arena *pool, const char *text);
/* Sets the request's URL and credentials, and adds to its private headers. `query` is encoded, in
 * the order of its names and with an = after each, since libcurl may sign it as it stands. */
bool s3_address(arena *pool, s3_name name, const char *query, http_request *request, error *err);

/* Calls `visit` for each element that holds only text. False if the reply is not whole XML. */
typedef void s3_visitor(void *argument, const char *element, const char *text);
bool s3_visit(const http_reply *reply, s3_visitor *visit, void *argument);
/* The text of the last such element of this name, or "". */
const char *s3_field(http_client *client, const char *element);
/* Describes the last reply as a failure, and returns false. */
bool s3_fail_with(http_client *client, error *err);
