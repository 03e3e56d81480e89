# shellcheck shell=bash disable=SC2034,SC2154 # the variables are those of `bench`
# The rows command-NAME. Their size is in hundreds of nightly jobs, all in one file. Each job has
# run on 100 nights, and has 100 items waiting in a queue. Every run gets a new copy of that state.
#
# The peers are floors: libyaml only parses the job file, and sqlite3 does not read it at all.

command_rows() {
    local row
    for row in {check,list}:yaml {status,history,abandon,purge,enqueue,queue}:sqlite \
        {overview,metrics}:sqlite next:systemd \
        {preview,stop,schedule,components,init,verify}:-; do
        echo "command-${row%:*} nightly 2 command command - 128 ${row#*:}"
    done
    echo 'command-check-steps group 4 command command - 128 yaml'
}

# ---- Inputs ----

# The job j1 fires at 01:00, and the others later.
input_nightly() {
    awk -v count="$(calculate %d "$1 * 100")" -v seed="$SEED" 'BEGIN { srand(seed); print "jobs:"
        for (n = 1; n <= count; n++) printf "\
  j%d:\n\
    description: Load the orders of a day, and announce the large ones\n\
    schedule: {cron: %d %d * * *, timezone: UTC}\n\
    params: {day: {type: date, default: yesterday}, least: {type: int, default: 5}}\n\
    steps:\n\
      - name: large\n\
        reader: {type: csv, path: orders.csv, columns: {quantity: int}}\n\
        processors: [{type: filter, where: quantity >= :least}]\n\
        writer: {type: csv, path: \"large-%d-${day}.csv\"}\n\
      - name: convert\n\
        reader: {type: csv, path: \"large-%d-${day}.csv\"}\n\
        writer: {type: jsonl, path: large-%d.jsonl}\n",
            n, (n > 1) * int(rand() * 60), (n > 1 ? 2 + int(rand() * 20) : 1), n, n, n }'
    echo '  wait: {steps: [{name: wait, tasklet: {type: files, wait: never, timeout: 1m}}]}
  fail: {steps: [{name: fail, tasklet: {type: command, run: ["false"]}}]}
  drain: {steps: [{name: drain, reader: {type: queue, queue: news}, writer: discard}]}'
}

# Thousands of steps in one parallel group.
input_group() {
    input_steps "$1" | sed '1s/$/{name: group, parallel: [/; $s/^/]}/'
}

# Runs a command of batchrun on the row's job file:  on_file COMMAND ARGUMENT...
on_file() {
    "$build/batchrun" "$1" "$site/jobs.yaml" "${@:2}"
}

# One real execution is copied for every job and night. `items` is the peer's queue.
make_state() {
    BATCHRUN_NOW=2021-01-01T00:00Z on_file schedule --once && on_file run j1 day=2020-01-01 -q &&
        seq -f '{"key":"k%.0f"}' $((jobs * 100)) | on_file enqueue news - &&
        sqlite3 -bail "$site/.batchrun/state.db" "BEGIN;
        CREATE TEMP TABLE runs AS SELECT value + 2 AS n, 'j' || (value % $jobs + 1) AS name,
            (1577840400 + value / $jobs * 86400) * 1000000000 AS at
            FROM generate_series(0, $jobs * 100 - 1);
        INSERT INTO instances (id, file, job, identity, params, content, created, random_id,
            workdir, status, last_execution) SELECT n, file, name, identity, params, content, at,
            random_id, workdir, status, n FROM runs, instances WHERE id = 1;
        INSERT INTO executions (id, instance, file, job, params, status, started, ended)
            SELECT n, n, file, name, params, status, at, at + ended - started
            FROM runs, executions WHERE id = 1;
        INSERT INTO steps (execution, name, status, read, filtered, skipped, written, started,
            ended, starts) SELECT n, steps.name, status, read, filtered, skipped, written, at,
            at + ended - started, 1 FROM runs CROSS JOIN steps WHERE execution = 1
            ORDER BY n, steps.id;
        DELETE FROM steps WHERE execution = 1; DELETE FROM executions WHERE id = 1;
        DELETE FROM instances WHERE id = 1; COMMIT" &&
        sqlite3 "$site/.batchrun/peer.db" "CREATE TABLE items (key TEXT PRIMARY KEY, payload TEXT);
        INSERT INTO items SELECT 'k' || value, json_object('key', 'k' || value)
            FROM generate_series(1, $jobs * 100)" &&
        tar -cC "$site" .batchrun
}

prepare_command() {
    site=$work/site verb=${name#command-} jobs=$(grep -c '^  j[0-9]' "$input" || true)
    rm -rf "$site" && mkdir "$site" && cp "$input" "$site/jobs.yaml"
    "$build/tests/bench/gen" narrow "$(calculate %g "$jobs / 100")" "$SEED" >"$site/orders.csv"
    [ "$kind" = group ] || cached "$input.state" make_state
}

before_command() {
    rm -rf "$site"/{.batchrun,large-*,new} && mkdir "$site/new"
    [ "$kind" = group ] || tar -xf "$input.state" -C "$site"
    case $verb in
    abandon) ! on_file run fail 2>/dev/null ;;
    stop)
        on_file run wait 2>/dev/null &
        until [[ $(on_file status wait --json) = *STARTED* ]]; do kill -0 $! || return; done ;;
    esac
}

# ---- Jobs ----

ours_command() {
    local program=$build/batchrun file=$site/jobs.yaml
    case $verb in
    check*) into ours "$program" check "$file" -v ;;
    list | status | history) into ours "$program" "$verb" "$file" ;;
    preview | verify) into ours "$program" "$verb" "$file" j1 ;;
    stop) into ours "$program" stop "$file" wait ;;
    abandon) into ours "$program" abandon "$file" fail ;;
    purge) into ours "$program" purge "$file" --older-than 90d ;;
    schedule) into ours env BATCHRUN_NOW=2021-01-01T01:00Z "$program" schedule "$file" --once ;;
    next) into ours "$program" next "$file" j1 --after 2021-01-01 --count 1000 ;;
    enqueue) into ours "$program" enqueue "$file" news fresh ;;
    queue) into ours "$program" queue "$file" news ;;
    components) into ours "$program" components --markdown ;;
    init) into ours env -C "$site/new" "$program" init ;;
    overview) into ours "$here/requests" "$program" "$file" api/jobs ;;
    metrics) into ours "$here/requests" "$program" "$file" metrics ;;
    esac
}

# Prints the statements that do to the state what the command does.
statements() {
    local runs="SELECT job, e.status, datetime(e.started / 1e9, 'unixepoch'), e.ended - e.started"
    local steps="$runs, name, s.status, read, filtered, skipped, written, s.ended - s.started
        FROM executions AS e CROSS JOIN steps AS s ON execution = e.id"
    local names="(SELECT job AS name FROM schedules)"
    local newest="SELECT id FROM executions WHERE file = 'jobs.yaml' AND job = name
        ORDER BY id DESC"
    local latest="(SELECT ($newest) FROM $names)"
    case $verb in
    status) echo "$runs FROM executions AS e WHERE id IN $latest;" ;;
    history) echo "$steps ORDER BY e.id;" ;;
    overview) for _ in {1..10}; do
        echo "$runs FROM $names CROSS JOIN executions AS e WHERE id IN ($newest LIMIT 30);"; done ;;
    metrics) for _ in {1..10}; do echo "$steps WHERE e.id IN $latest;"; done ;;
    abandon) echo "UPDATE instances SET status = 'ABANDONED'
        WHERE job = 'fail' AND status NOT IN ('COMPLETED', 'ABANDONED');" ;;
    purge) echo "BEGIN; DELETE FROM executions WHERE id NOT IN $latest;
        DELETE FROM steps WHERE execution NOT IN (SELECT id FROM executions);
        DELETE FROM instances WHERE id NOT IN (SELECT instance FROM executions); COMMIT;" ;;
    enqueue) echo "REPLACE INTO items VALUES ('fresh', json_object('key', 'fresh'));" ;;
    queue) echo 'SELECT count(*) FROM items;' ;;
    esac
}

peer_command() {
    local database=state.db
    [[ $verb != *queue ]] || database=peer.db
    case $1 in
    yaml) cc -O2 -o "$work/peer" "$here/peer_yaml.c" -lyaml && into yaml "$work/peer" "$input" ;;
    sqlite) into sqlite sqlite3 "$site/.batchrun/$database" "$(statements)" ;;
    systemd) into systemd env TZ=UTC systemd-analyze calendar --base-time=2021-01-01 \
        --iterations=1000 01:00 ;;
    esac
}

# ---- Checks ----

# counts NUMBER PATTERN [FILE]
counts() {
    [ "$(grep -Eo "${@:2}" | wc -l)" = "$1" ]
}

large_orders() {
    awk -F , 'NR == 1 || $4 >= 5' "$site/orders.csv"
}

check_command() {
    local output=$work/$1 state=$site/.batchrun/state.db
    case $verb-$1 in
    *-yaml) [ "$(<"$output")" = "$(grep -o 'name:' "$input" | wc -l)" ] ;;
    check*) grep -q 'no mistakes$' "$output" ;;
    list-*) counts "$jobs" '^j[0-9]+$' "$output" ;;
    preview-*) sed -E 's/  +/,/g' "$output" | cmp - <(large_orders | sed -n 1,11p) ;;
    status-*) counts "$jobs" '^j[0-9]+[ |]+COMPLETED' "$output" ;;
    history-*) counts $((jobs * 100)) 'convert( +read|.COMPLETED)' "$output" ;;
    stop-*) wait $!; (($? == 4)) && grep -q 'has stopped' "$output" ;;
    abandon-*) sqlite3 "$state" 'SELECT job, status FROM instances' | counts 1 '^fail.ABANDONED' ;;
    purge-*) sqlite3 "$state" 'SELECT name FROM steps' | counts "$jobs" convert ;;
    schedule-*) large_orders | cmp - "$site"/large-*.csv ;;
    next-*) grep -Eo '[0-9-]{10}.01:00' "$output" | tr T ' ' |
        cmp - <(seq -f '2021-01-01 01:00Z %g days' 0 999 | date -uf - '+%F %R') ;;
    enqueue-ours) on_file queue news | tr -d , | counts 1 "waiting $((jobs * 100 + 1)) " ;;
    enqueue-*) sqlite3 "$site/.batchrun/peer.db" 'SELECT key FROM items' | counts 1 fresh ;;
    queue-*) tr -d , <"$output" | counts 1 "(^|waiting )$((jobs * 100))\b" ;;
    components-*) cmp "$output" "$here/../../docs/components.md" ;;
    init-*) "$build/batchrun" check "$site/new/jobs.yaml" ;;
    verify-*) grep -q '^j1: the same result' "$output" ;;
    overview-ours) counts $((10 * jobs * 31)) '"COMPLETED",false' "$output" ;;
    overview-*) counts $((10 * jobs * 30)) COMPLETED "$output" ;;
    metrics-ours) counts $((10 * jobs)) 'step="convert",kind="written"' "$output" ;;
    metrics-*) counts $((10 * jobs)) 'convert.COMPLETED' "$output" ;;
    *) false ;;
    esac
}
