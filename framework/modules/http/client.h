/* HTTP requests over one connection that is kept open, for one thread at a time.
 * No message holds the URL, so the caller adds the part of it that may be shown. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/memory.h"
#include "modules/http/curl_table.h"

/* Resident: libcurl with the libraries that it loads; a connection with its trusted certificates.
 */
#define HTTP_LIBRARY_MEMORY (10 * MIB)
#define HTTP_CONNECTION_MEMORY (1536 * KIB)
/* The most of a body that is kept in a reply. */
#define HTTP_LONGEST_TEXT (4 * MIB)
#define HTTP_LATER_HINT                                                                            \
    "run the same command to resume, or allow more tries with the step's `retry`"

typedef struct {
    long status;
    buffer headers; /* lines that each end with a NUL */
    buffer text;    /* the body, unless it was taken; a NUL follows */
    bool cut_off;   /* by us: `take` returned false, or the text was too long */
} http_reply;

/* Bytes in memory, or else a part of a file. */
typedef struct {
    const char *data;
    int fd;
    uint64_t offset, size;
} http_body;

typedef struct {
    const char *method, *url;
    batchrun_list headers;         /* "Name: value", for whichever host answers */
    batchrun_list private_headers; /* only for the URL's own scheme, host and port */
    const http_body *body;         /* or NULL */
    const char *certificates;      /* a file of trusted ones in place of the usual; or NULL */
    const char *aws_region, *aws_key, *aws_secret; /* it is signed for S3 if there is a key */
    bool follows;                                  /* redirects */
    bool literal_path;                             /* . and .. are names like any other */
    int64_t timeout;                               /* for any progress at all */
    bool (*stopping)(void *argument);
    /* Takes the body of a 2xx reply, in pieces; or is NULL. */
    bool (*take)(void *argument, const http_reply *, batchrun_slice);
    void *argument;
} http_request;

/* Start with zeros. */
typedef struct {
    curl_table curl;
    CURLM *multi;
    CURL *easy;
    arena pool;       /* for what makes up a request; the caller resets it */
    http_reply reply; /* the last */
} http_client;

/* True if a reply came, whatever its status. A failure that may pass is transient. */
bool http_send(http_client *client, const http_request *request, error *err);
void http_client_close(http_client *client);

/* The value of a header, or "". */
const char *http_header(const http_reply *reply, const char *name);
static inline bool http_succeeded(const http_reply *reply)
{
    return reply->status / 100 == 2;
}

/* Describes the last reply as a failure, and returns false. */
bool http_fail_with_status(const http_reply *reply, error *err);
/* How long the last reply asks us to wait, or 0. */
int64_t http_retry_after(const http_client *client);
