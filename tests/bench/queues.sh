# shellcheck shell=bash disable=SC2034,SC2154 # the variables are those of `bench`
# The jobs and checks of the rows for queues, whose sizes are in thousands of records, and the
# servers that their peers need. Starting a server and filling a queue to be drained are not timed.

input_notify() {
    "$build/tests/bench/gen" notify "$(calculate %d "$1 * 1000")" "$SEED" "$(calculate %d "$1 * 100")"
}

input_keys() {
    seq "$(calculate %d "$1 * 1000")" | shuf --random-source=<(yes "$SEED") |
        sed 's/.*/{"key":"k&","version":1}/'
}

# ---- Servers: each listens on the loopback address, and syncs every change ----

free_port() {
    python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

limited() {
    prlimit --data=$((PEER_MEMORY_GIB << 30)) "$@"
}

# PostgreSQL refuses to run as root.
unprivileged() {
    if ((EUID)); then limited "$@"; else limited setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"; fi
}

start_bullmq() {
    export BENCH_PORT
    BENCH_PORT=$(free_port)
    PATH=${PEERS:+$PEERS:}$PATH limited redis-server --bind 127.0.0.1 --port "$BENCH_PORT" \
        --dir "$server" --save '' --appendonly yes --appendfsync always --daemonize yes \
        --pidfile "$server/pid" --logfile "$server/log"
    for _ in {1..100}; do
        ! grep -qs 'Ready to accept' "$server/log" || return 0
        sleep 0.1
    done
    return 1
}

start_postgres() {
    export BENCH_PORT
    BENCH_PORT=$(free_port)
    postgres=$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -n 1)
    ((EUID)) || chown nobody "$server"
    (cd / && unprivileged "$postgres/initdb" -A trust -U bench "$server/data" &&
        unprivileged "$postgres/pg_ctl" -D "$server/data" -l "$server/log" -w start \
            -o "-h 127.0.0.1 -p $BENCH_PORT -k $server") >/dev/null
}

start_graphile() {
    start_postgres
}

stop_server() {
    local file pid
    for file in "${server:-$work}"/{pid,data/postmaster.pid}; do
        if [ -e "$file" ] && pid=$(head -n 1 "$file") && kill -INT "$pid"; then
            while [ -e "$file" ] && kill -0 "$pid" 2>/dev/null; do sleep 0.1; done
        fi
    done
    [ -z "${server:-}" ] || rm -rf "$server"
    server=
}

# ---- Before each run:  before_JOB TOOL ----

before_intake() {
    stop_server
    case $1 in
    ours)
        rm -f "$work"/queued*
        if [ "$queued" != "$work/queued" ]; then
            server=$(mktemp -d) && start_postgres && export PGPORT=$BENCH_PORT &&
                "$build/batchrun" "$here/queues.yaml" drain -q --state "$queued" # makes the tables
        fi ;;
    bullmq | graphile)
        server=$(mktemp -d) && "start_$1" && "$here/peer" "$1-setup" "$input" "$work/$1" ;;
    esac
}

before_drain() {
    before_intake "$1" || return
    case $1 in
    ours) "$build/batchrun" "$here/queues.yaml" intake -q --state "$queued" "input=$input" ;;
    bullmq | graphile) "$here/peer" "$1-intake" "$input" "$work/$1" ;;
    esac
}

before_handle() {
    before_intake "$1"
}

# The parameter `postgres` puts the queue on a server like the peer's.
choose_state() {
    queued=$work/queued
    [ "${1:-}" != postgres ] || queued=postgresql://bench@127.0.0.1/postgres
    unset PGHOSTADDR PGSERVICE PGOPTIONS
}

ours_intake() {
    choose_state "$@"
    command=("$build/batchrun" "$here/queues.yaml" intake -q --state "$queued" "input=$input")
}

ours_drain() {
    choose_state "$@"
    command=("$build/batchrun" "$here/queues.yaml" drain -q --state "$queued")
}

ours_handle() {
    choose_state "$@"
    command=("$build/batchrun" "$here/../../jobs.yaml" coalesce -q --state "$queued"
        "input=$input" handler=true)
}

# ---- Checks: a peer writes the number of keys that it holds, or has handled ----

distinct_keys() {
    cut -d '"' -f 4 "$input" | sort -u | wc -l
}

# Our output is the file of queues; a server has none to show.
queue_holds() {
    if [ "$queued" = "$work/queued" ]; then ln -f "$queued.queues" "$work/ours"; else : >"$work/ours"; fi &&
        "$build/batchrun" queue "$here/queues.yaml" notifications --state "$queued" --json |
        grep -q "\"waiting\": $1, \"running\": 0, \"retrying\": 0, \"dead\": 0"
}

check_queued() {
    if [ "$1" = ours ]; then queue_holds "$(distinct_keys)"; else (($(<"$work/$1") == $(distinct_keys))); fi
}

check_drained() {
    if [ "$1" = ours ]; then
        queue_holds 0 && "$build/batchrun" status "${command[@]:1:2}" --state "$queued" --json |
            grep -Eq "\"name\": \"drain\"[^}]*\"written\": $(distinct_keys)\b"
    else
        check_queued "$1"
    fi
}
