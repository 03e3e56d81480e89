#include "support/dashboard.h"

#include "base/buffer.h"
#include "support/files.h"
#include "support/report.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <unistd.h>

dashboard dashboard_start(launch how, const char *options)
{
    static const char announcement[] = "at http://127.0.0.1:";
    write_text("serve.log", "");
    process *const running = process_start(
        how, LIST("sh", "-c",
                  text_format("exec batchrun serve jobs.yaml --listen 127.0.0.1:0 %s 2>serve.log",
                              options)));
    WAIT_UNTIL(strchr(read_text("serve.log"), '\n'));
    const char *const log = read_text("serve.log");
    assert_contains(log, announcement);
    return (dashboard){
        running, (unsigned)strtoul(strstr(log, announcement) + strlen(announcement), NULL, 10)};
}

static char *exchange(unsigned port, const char *request)
{
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons((uint16_t)port),
                                        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    MUST(!setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 60},
                     sizeof(struct timeval)));
    MUST(!connect(fd, (const struct sockaddr *)&address, sizeof address));
    MUST(write(fd, request, strlen(request)) == (ssize_t)strlen(request));
    buffer reply = {0};
    for (ssize_t got; (got = read(fd, buffer_reserve(&reply, 64 * KIB), 64 * KIB)) > 0;)
        reply.size += (size_t)got;
    close(fd);
    char *const text = arena_copy(test_pool(), reply.data, reply.size);
    buffer_free(&reply);
    return text;
}

dashboard_reply dashboard_ask(dashboard site, const char *method, const char *target,
                              const char *headers)
{
    char *const text =
        exchange(site.port, text_format("%s %s HTTP/1.1\r\n%sConnection: close\r\n\r\n", method,
                                        target, headers));
    char *const gap = strstr(text, "\r\n\r\n");
    if (!gap)
        FAIL("no answer to %s %s: %s", method, target, read_text("serve.log"));
    gap[2] = '\0';
    return (dashboard_reply){(int)strtol(text + strlen("HTTP/1.1"), NULL, 10), text, gap + 4};
}

dashboard_reply dashboard_get(dashboard site, const char *target)
{
    return dashboard_ask(site, "GET", target, text_format("Host: 127.0.0.1:%u\r\n", site.port));
}

json_t *dashboard_json(dashboard site, const char *target)
{
    const dashboard_reply reply = dashboard_get(site, target);
    if (reply.status != 200)
        FAIL("%s gave %d: %s", target, reply.status, reply.body);
    return report_parse(reply.body);
}

void dashboard_make_history(void)
{
    write_text("jobs.yaml",
               "jobs:\n"
               "  load:\n"
               "    description: \"about " MARKUP "\"\n"
               "    params:\n"
               "      note: {type: text, default: none}\n"
               "      rejects: {type: path, default: rejects.jsonl}\n"
               "    steps:\n"
               "      - name: import\n"
               "        reader: {type: csv, path: in.csv, columns: {amount: int}}\n"
               "        processors: [{type: filter, where: amount > 1}]\n"
               "        writer: {type: jsonl, path: out.jsonl}\n"
               "        skip: {limit: 1000, rejects: \"${rejects}\"}\n"
               "  broken:\n"
               "    steps:\n"
               "      - name: start\n"
               "        tasklet: {type: command, run: [\"" MARKUP "\"]}\n"
               "  drain:\n"
               "    steps:\n"
               "      - name: send\n"
               "        reader: {type: queue, queue: mail, format: text}\n"
               "        writer: {type: handler, shell: exit 65, permanent: 65}\n"
               "  idle:\n"
               "    schedule: {cron: \"30 2 * * *\", timezone: UTC}\n"
               "    steps: [{name: nothing, tasklet: {type: command, run: [\"true\"]}}]\n");
    write_text("in.csv", "id,amount\n1,5\n2," MARKUP "\n3,1\n4,7\n");
    assert_exit(RUN("jobs.yaml", "load", "note=" MARKUP), 0);
    assert_exit(RUN("jobs.yaml", "broken"), 1);
    assert_exit(RUN("enqueue", "jobs.yaml", "mail", "key " MARKUP, "payload " MARKUP), 0);
    assert_exit(RUN("jobs.yaml", "drain"), 1);
    assert_exit(RUN("enqueue", "jobs.yaml", "mail", "later", "x"), 0);
}
