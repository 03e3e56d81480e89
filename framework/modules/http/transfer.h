/* One request and its reply, with no redirect. */
#pragma once

#include "modules/http/client.h"

/* Goes to `url`. The request's private headers are sent only if `trusted`. */
bool transfer_run(http_client *client, const http_request *request, CURLU *url, bool trusted,
                  error *err);
