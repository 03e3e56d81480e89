/* Real servers for one scratch test, on free ports of 127.0.0.1. They end with the test, which is
 * skipped if the program is not installed, or fails if REQUIRE_SERVICES is set. */
#pragma once

#include "support/process.h"

/* The path of a program that the test cannot do without. */
const char *service_program(const char *name);
/* Starts a server and waits until it accepts connections on `port`. */
process *service_start(const char *const *command, unsigned port);
/* A port that is kept for this test until it ends. */
unsigned service_free_port(void);

typedef struct {
    const char *http, *https; /* URLs without a path */
} nginx_urls;

/* Serves the folder www/, and again under /slow/ at 1 MB a second for each request, but forbids
 * /private/. Its certificate, for 127.0.0.1 only, is certificate.pem. access.log gets a line with
 * the size of each body that was sent. */
nginx_urls service_nginx(void);

/* rclone, with each folder in store/ as a bucket. It checks signatures. Sets the AWS_* variables of
 * the processes that the test starts. With `secure` it uses certificate.pem. */
void service_s3(bool secure);
