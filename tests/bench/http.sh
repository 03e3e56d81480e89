# shellcheck shell=bash disable=SC2034,SC2154 # the variables are those of `bench`
# The web servers, and the row that reads from nginx. A server lasts until the next one starts.

stop_web() {
    [ -z "${web:-}" ] || { kill "$web" && wait "$web"; } 2>/dev/null || true
    web=
}

# Sets $BENCH_URL, under which what is posted to NAME is added to $work/NAME.
start_receiver() {
    stop_web
    export BENCH_URL no_proxy=127.0.0.1
    read -r BENCH_URL < <(exec "$here/receiver" "$work") && web=$!
}

# Serves $input on a free port of loopback, and sets $BENCH_URL.
start_nginx() {
    local port folder
    stop_web
    folder=$(realpath "$work")
    port=$(perl -MIO::Socket::INET -e \
        'print IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1)->sockport')
    cat >"$work/nginx.conf" <<END
daemon off; master_process off; pid nginx.pid; events {}
http {
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .; access_log off; sendfile on;
    server { listen 127.0.0.1:$port; root "$(dirname "$(realpath "$input")")"; limit_rate 20m; }
}
END
    PATH=$PATH:/usr/sbin nginx -e stderr -p "$folder" -c nginx.conf &
    web=$!
    export BENCH_URL=http://127.0.0.1:$port/${input##*/} no_proxy=127.0.0.1
    while [ ! -e "$work/nginx.pid" ] && kill -0 "$web" 2>/dev/null; do sleep 0.05; done
}

ours_http() {
    start_nginx
    input=$BENCH_URL ours_ranges "output=$work/ours"
}

# We end the last record with a line feed, if the input does not.
check_download() {
    cmp -n "$bytes" "$work/$1" "$input" && (($(stat -c %s "$work/$1") <= bytes + 1))
}
