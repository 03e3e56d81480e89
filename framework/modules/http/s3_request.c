#include "modules/http/s3_request.h"
#include "base/memory.h"

#include <ctype.h>
#include <expat.h>
#include <stdio.h>
#include <stdlib.h>

#define CREDENTIALS_HINT                                                                           \
    "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION, and what that key may do"

static size_t plain_length(const char *text, const char *others)
{
    size_t size = 0;
    while (text[size] && (isalnum((unsigned char)text[size]) || strchr(others, text[size])))
        size++;
    return size;
}

bool s3_parse(arena *pool, const char *url, s3_name *name, error *err)
{
    const char *const bucket = url + strlen("s3://");
    const size_t size = plain_length(bucket, "-._");
    *name = (s3_name){arena_copy(pool, bucket, size), bucket + size + (bucket[size] == '/')};
    if (size && (!bucket[size] || bucket[size] == '/'))
        return true;
    error_set(err, ERROR_FATAL, "it does not start with a bucket's name");
    return error_hint(err, "write s3://BUCKET/KEY; credentials go in the AWS_* variables");
}

static const char *escape_but(arena *pool, const char *text, const char *plain)
{
    char *const escaped = arena_array(pool, 3, strlen(text) + 1);
    for (char *end = escaped; *text; text++)
        if (isalnum((unsigned char)*text) || strchr(plain, *text))
            *end++ = *text;
        else
            end += snprintf(end, 4, "%%%02X", (unsigned char)*text);
    return escaped;
}

const char *s3_escape(arena *pool, const char *text)
{
    return escape_but(pool, text, "-._~");
}

const char *s3_unescape(arena *pool, const char *text)
{
    char *const plain = arena_text(pool, text);
    char *end = plain;
    for (; *text; text++)
        if (*text == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2])) {
            *end++ = (char)strtol((const char[]){text[1], text[2], 0}, NULL, 16);
            text += 2;
        } else {
            *end++ = (char)(*text == '+' ? ' ' : *text);
        }
    *end = '\0';
    return plain;
}

/* NULL if it is not set or is empty. */
static const char *variable(const char *name)
{
    const char *const value = getenv(name);
    return value && *value ? value : NULL;
}

static const char *own_region(void)
{
    return variable("AWS_REGION") ?: variable("AWS_DEFAULT_REGION") ?: "us-east-1";
}

/* A name with dots would not match the certificate as part of a host's name. */
static const char *bucket_url(arena *pool, const char *bucket, const char *region)
{
    const char *const endpoint = variable("AWS_ENDPOINT_URL_S3") ?: variable("AWS_ENDPOINT_URL");
    const char *const domain = strncmp(region, "cn-", 3) ? "amazonaws.com" : "amazonaws.com.cn";
    if (endpoint)
        return arena_format(pool, "%s%s%s", endpoint,
                            endpoint[strlen(endpoint) - 1] == '/' ? "" : "/", bucket);
    if (strpbrk(bucket, "._"))
        return arena_format(pool, "https://s3.%s.%s/%s", region, domain, bucket);
    return arena_format(pool, "https://%s.s3.%s.%s", bucket, region, domain);
}

static bool refuse_variable(const char *name, const char *complaint, error *err)
{
    error_set(err, ERROR_FATAL, "%s %s", name, complaint);
    return error_hint(err, "correct that variable, then run the same command again");
}

static bool check_variables(const http_request *request, error *err)
{
    for (const char *const *name =
             (const char *const[]){"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY",
                                   "AWS_SESSION_TOKEN", NULL};
         *name; name++)
        if (strpbrk(variable(*name) ?: "", "\r\n"))
            return refuse_variable(*name, "holds a line end", err);
    if (request->aws_region[plain_length(request->aws_region, "-_")])
        return refuse_variable("AWS_REGION", "is not the name of a region", err);
    if (strncmp(request->url, "http://", 7) != 0 && strncmp(request->url, "https://", 8) != 0)
        return refuse_variable("AWS_ENDPOINT_URL", "does not start with https:// or http://", err);
    return !request->aws_key == !request->aws_secret ||
           refuse_variable(request->aws_key ? "AWS_SECRET_ACCESS_KEY" : "AWS_ACCESS_KEY_ID",
                           "is not set", err);
}

static void add_signing_headers(arena *pool, http_request *request)
{
    const char *const token = variable("AWS_SESSION_TOKEN");
    const char **const headers = ARENA_NEW(pool, const char *, request->private_headers.count + 2);
    size_t count = 0;
    for (; count < request->private_headers.count; count++)
        headers[count] = request->private_headers.items[count];
    headers[count++] = "x-amz-content-sha256: UNSIGNED-PAYLOAD";
    if (token)
        headers[count++] = arena_format(pool, "x-amz-security-token: %s", token);
    request->private_headers = (batchrun_list){headers, count};
}

bool s3_address(arena *pool, s3_name name, const char *query, http_request *request, error *err)
{
    request->aws_region = own_region();
    request->aws_key = variable("AWS_ACCESS_KEY_ID");
    request->aws_secret = variable("AWS_SECRET_ACCESS_KEY");
    request->certificates = variable("AWS_CA_BUNDLE");
    request->literal_path = true;
    request->url =
        arena_format(pool, "%s/%s%s%s", bucket_url(pool, name.bucket, request->aws_region),
                     escape_but(pool, name.key, "-._~/"), *query ? "?" : "", query);
    if (request->aws_key)
        add_signing_headers(pool, request);
    return check_variables(request, err);
}

/* ---- Replies ---- */

typedef struct {
    s3_visitor *visit;
    void *argument;
    buffer text;
    bool leaf;
} xml_walk;

static void start_element(void *argument, const char *name, const char **attributes)
{
    (void)name;
    (void)attributes;
    xml_walk *const self = argument;
    self->text.size = 0;
    self->leaf = true;
}

static void add_text(void *argument, const char *text, int size)
{
    buffer_add(&((xml_walk *)argument)->text, text, (size_t)size);
}

static void end_element(void *argument, const char *name)
{
    xml_walk *const self = argument;
    buffer_add(&self->text, "", 1);
    if (self->leaf)
        self->visit(self->argument, name, self->text.data);
    self->leaf = false;
}

bool s3_visit(const http_reply *reply, s3_visitor *visit, void *argument)
{
    XML_Parser parser = memory_required(XML_ParserCreate(NULL));
    xml_walk walk = {visit, argument, .leaf = false};
    XML_SetUserData(parser, &walk);
    XML_SetElementHandler(parser, start_element, end_element);
    XML_SetCharacterDataHandler(parser, add_text);
    /* Spaces may come first, to keep the connection alive. */
    const size_t skipped = strspn(reply->text.data, " \t\r\n");
    const bool whole = XML_Parse(parser, reply->text.data + skipped,
                                 (int)(reply->text.size - skipped), XML_TRUE) == XML_STATUS_OK;
    XML_ParserFree(parser);
    buffer_free(&walk.text);
    return whole;
}

typedef struct {
    arena *pool;
    const char *element, *text;
} field_search;

static void note_field(void *argument, const char *element, const char *text)
{
    field_search *const search = argument;
    if (!strcmp(element, search->element))
        search->text = arena_text(search->pool, text);
}

const char *s3_field(http_client *client, const char *element)
{
    field_search search = {&client->pool, element, ""};
    s3_visit(&client->reply, note_field, &search);
    return search.text;
}

typedef struct {
    const char *code;
    const char *hint; /* NULL if the fault may pass */
} code_meaning;

#define TOKEN_HINT "renew the credentials with their AWS_SESSION_TOKEN, then run the same command"

/* The status says too little: it is 400 for many things, and 200 if a completion fails late. */
static const code_meaning meanings[] = {
    {"InternalError", NULL},
    {"OperationAborted", NULL},
    {"RequestTimeout", NULL},
    {"ServiceUnavailable", NULL},
    {"SlowDown", NULL},
    {"ExpiredToken", TOKEN_HINT},
    {"InvalidToken", TOKEN_HINT},
    {"TokenRefreshRequired", TOKEN_HINT},
    {"RequestTimeTooSkewed", "set this machine's clock, then run the same command"},
    {"InvalidObjectState", "restore the object from its archive, then run the same command"},
};

/* The bucket's region if it is not ours, or "". A refusal for any cause may name it. */
static const char *region_wanted(http_client *client)
{
    const char *const header = http_header(&client->reply, "x-amz-bucket-region");
    const char *const region = *header ? header : s3_field(client, "Region");
    const long status = client->reply.status;
    return (status / 100 == 3 || status == 400) && strcmp(region, own_region()) != 0 ? region : "";
}

/* A reply's own message is left out, since it may quote the key or the token. */
bool s3_fail_with(http_client *client, error *err)
{
    const http_reply *const reply = &client->reply;
    const char *const code = s3_field(client, "Code");
    const char *const region = region_wanted(client);
    error plain;
    http_fail_with_status(reply, &plain);
    const char *hint = reply->status == 400 || reply->status == 403 ? CREDENTIALS_HINT : plain.hint;
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (!strcmp(code, meanings[i].code)) {
            plain.class = meanings[i].hint ? ERROR_FATAL : ERROR_TRANSIENT;
            hint = meanings[i].hint ?: HTTP_LATER_HINT;
        }
    error_set(err, plain.class, "%s%s%.60s", plain.message, *code ? ": " : "", code);
    if (*region)
        return error_hint(err, "set AWS_REGION to %.40s", region);
    return error_hint(err, "%s", hint);
}
