#include "support/services.h"

#include "support/files.h"
#include "support/web_server.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <unistd.h>

static void release_port(void *holder)
{
    close(*(const int *)holder);
}

/* The socket stays bound, so that no other test is given the port, but lets a server bind it too.
 */
unsigned service_free_port(void)
{
    unsigned port = 0;
    int *const holder = ARENA_NEW(test_pool(), int, 1);
    *holder = web_bind(&port);
    MUST(setsockopt(*holder, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0);
    test_defer(release_port, holder);
    return port;
}

static bool accepts(unsigned port)
{
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons((uint16_t)port),
                                        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const bool connected = connect(fd, (const struct sockaddr *)&address, sizeof address) == 0;
    close(fd);
    return connected;
}

const char *service_program(const char *name)
{
    const outcome found = run_shell("PATH=$PATH:/usr/sbin; printf %%s \"$(command -v %s)\"", name);
    if (!*found.out && getenv("REQUIRE_SERVICES"))
        FAIL("%s is not installed", name);
    if (!*found.out)
        test_skip(text_format("%s is not installed", name));
    return found.out;
}

process *service_start(const char *const *command, unsigned port)
{
    process *const server =
        process_start((launch){0}, list_join(LIST(service_program(*command)), command + 1));
    WAIT_UNTIL(accepts(port) || process_ends_within(server, 0));
    if (!accepts(port))
        FAIL("%s did not start: %s", *command, process_wait(server).err);
    return server;
}

static void make_certificate(void)
{
    if (!file_exists("certificate.pem"))
        assert_exit(run_shell("%s req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
                              "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -days 2 "
                              "-keyout key.pem -out certificate.pem",
                              service_program("openssl")),
                    0);
}

nginx_urls service_nginx(void)
{
    make_certificate();
    const unsigned plain = service_free_port(), secure = service_free_port();
    write_text("nginx.conf",
               text_format("daemon off; master_process off; pid nginx.pid; events {}\n"
                           "http {\n"
                           "  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;\n"
                           "  uwsgi_temp_path .; scgi_temp_path .;\n"
                           "  log_format sizes $body_bytes_sent; access_log access.log sizes;\n"
                           "  server {\n"
                           "    listen 127.0.0.1:%u; listen 127.0.0.1:%u ssl; root www;\n"
                           "    ssl_certificate certificate.pem; ssl_certificate_key key.pem;\n"
                           "    location /slow/ { alias www/; limit_rate 1m; }\n"
                           "    location /private/ { deny all; }\n"
                           "  }\n"
                           "}\n",
                           plain, secure));
    service_start(LIST("nginx", "-e", "stderr", "-p", scratch_path("."), "-c", "nginx.conf"),
                  secure);
    return (nginx_urls){text_format("http://127.0.0.1:%u", plain),
                        text_format("https://127.0.0.1:%u", secure)};
}

void service_s3(bool secure)
{
    make_certificate();
    assert_exit(run_shell("mkdir -p store/bucket"), 0);
    const unsigned port = service_free_port();
    const char *const address = text_format("127.0.0.1:%u", port);
    service_start(list_join(LIST("rclone", "serve", "s3", "store", "--addr", address, "--config",
                                 "", "--auth-key", "test-key,test-secret", "--dir-cache-time", "0s",
                                 "--cache-dir", scratch_path("cache")),
                            secure ? LIST("--cert", "certificate.pem", "--key", "key.pem") : NULL),
                  port);
    test_setenv("AWS_ENDPOINT_URL", text_format("http%s://%s", secure ? "s" : "", address));
    test_setenv("AWS_ACCESS_KEY_ID", "test-key");
    test_setenv("AWS_SECRET_ACCESS_KEY", "test-secret");
}
