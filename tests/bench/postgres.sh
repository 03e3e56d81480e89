# shellcheck shell=bash disable=SC2034,SC2154 # the variables are those of `bench`
# The row postgres-load. Each run gets a new server with its default settings.

new_database() {
    stop_server
    server=$(mktemp -d) && start_postgres || return
    unset PGHOSTADDR PGSERVICE PGOPTIONS
    export PGHOST=127.0.0.1 PGPORT=$BENCH_PORT PGUSER=bench PGDATABASE=postgres
}

before_copy-in() {
    if [ "$1" = floor ]; then stop_server; else new_database; fi
}

ours_copy-in() {
    command=("$build/batchrun" "$here/records.yaml" postgres-load -q --state "$work/state.db"
        "input=$input")
}

# The table as CSV is the output.
check_table() {
    psql -Xq -c '\copy (SELECT * FROM orders ORDER BY id) TO STDOUT CSV HEADER' >"$work/$1" &&
        check_values "$1"
}
