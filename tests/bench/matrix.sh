# shellcheck shell=bash disable=SC2034,SC2154 # the variables are those of `bench`
# The rows ROLE-TYPE-SHAPE, which time each reader, processor and writer on each shape of table.
#
# A shape is one of gen's CSV tables, the source. A reader turns the source, put into its format,
# back into CSV. A writer's output is read back and compared with the source. Processors go from
# CSV to CSV, and awk says what they should give.
#
# A row with `library-` before its name runs the job through libbatchrun, and one with `plugin-` has
# the component `own` of plugin.c in place of the built-in one. Their peer is the plain row.

# The megabytes are the source's, and are fewer where a format is longer than CSV.
MATRIX='
read    lines    100 grep    narrow wide long foreign files
read    csv      100 polars  narrow wide long quoted foreign faulty
read    csv      100 duckdb  files
read    jsonl    40  duckdb  narrow long quoted foreign faulty files
read    jsonl    40  polars  wide
read    json     40  duckdb  narrow wide long quoted foreign faulty files
read    fixed    60  polars  narrow wide long foreign faulty files
read    xml      25  xmlwf   narrow wide long quoted foreign faulty files
read    sqlite   50  sqlite  narrow wide
read    postgres 25  psql    narrow wide
read    gzip     50  duckdb  narrow
read    zstd     50  duckdb  narrow
process filter   100 polars  narrow wide
process map      100 polars  narrow wide
process select   100 polars  narrow wide
process validate 100 polars  narrow wide
process match    100 polars  narrow wide
process command  25  duckdb  narrow wide
write   lines    100 polars  narrow wide
write   csv      100 polars  narrow wide
write   jsonl    40  polars  narrow wide long quoted foreign
write   json     40  duckdb  narrow wide
write   fixed    60  polars  narrow wide
write   xml      25  polars  narrow wide long foreign
write   sqlite   40  sqlite  narrow wide long quoted
write   command  25  duckdb  narrow wide
write   http     25  duckdb  narrow
write   gzip     50  duckdb  narrow
write   zstd     50  duckdb  narrow
write   discard  100 polars  narrow wide
task    files    100 cp      narrow
plugin-read     csv    100 builtin narrow
plugin-write    lines  100 builtin narrow
plugin-task     files  100 builtin narrow
library-read    csv    100 builtin narrow
library-process map    100 builtin narrow
library-write   sqlite 40  builtin narrow
'

# These types go by the ending of a name.
declare -A SUFFIX=([gzip]=gz [zstd]=zst [files]=csv)

# Each has its options and an awk program that does the same.
declare -A PROCESSOR_OPTIONS=(
    [filter]="where: quantity >= 5 and country <> 'US'"
    [map]='fields: {total: quantity * 3 + 1}'
    [select]='fields: [country, id]'
    [validate]='rules: {some: quantity > 0, code: length(country) = 2}'
    [match]='field: customer, pattern: "^[a-m].*e"'
    [command]='run: [cat]')
# shellcheck disable=SC2016
declare -A PROCESSOR_AWK=(
    [filter]='NR == 1 || $4 >= 5 && $3 != "US"'
    [map]='{ print $0, NR == 1 ? "total" : $4 * 3 + 1 }'
    [select]='{ print $3, $1 }'
    [match]='NR == 1 || $2 ~ /^[a-m].*e/')

# Prints the rows in the form of the benchmark's table.
matrix_rows() {
    local role type megabytes peers shapes shape goal
    while read -r role type megabytes peers shapes; do
        goal=1
        [[ $peers != @(builtin|cp) ]] || goal=-
        for shape in $shapes; do
            echo "$role-$type-$shape ${shape/files/narrow} $megabytes matrix matrix $goal 64 $peers"
        done
    done <<<"$MATRIX"
}

# ---- Inputs ----

input_faulty() {
    "$build/tests/bench/gen" narrow "$1" "$SEED" | awk 'NR % 10 == 0 { $0 = $0 "?" } 1'
}

# Prints ranges that hold the source's longest values, as in `id: 1-7, customer: 8-19`.
fixed_columns() {
    awk -F , 'NR == 1 { count = split($0, name); next }
        { for (i = 1; i <= NF; i++) if (length($i) > width[i]) width[i] = length($i) }
        END { for (i = 1; i <= count; i++) {
            printf "%s%s: %d-%d", (i > 1 ? ", " : ""), name[i], end + 1, end + width[i]
            end += width[i] } }' "$source"
}

# Cuts a file with a record on each line into many:  scatter FILE FOLDER HEAD-LINES LAST-LINE
scatter() {
    mkdir "$work/files" &&
        awk -v folder="$work/files" -v heads="$3" -v tail="$4" -v lines="$(wc -l <"$1")" \
            -v files="$(calculate %d "$SCALE < 100 ? $SCALE * 1000 : 100000")" '
        function name_of(line) {
            return sprintf("%s/%06d", folder, int((line - heads - 1) * files / (lines - heads))) }
        NR <= heads { head = head $0 "\n"; next }
        $0 == tail { next }
        { name = name_of(NR); ends = name != name_of(NR + 1) || NR == lines - (tail != "") }
        ends && tail == "]" { sub(/,$/, "") }
        { printf "%s%s\n%s", (name != last ? head : ""), $0, (ends && tail ? tail "\n" : "") >name
          last = name }
        ends { close(name) }' "$1" && mv "$work/files" "$2"
}

load_source() {
    local columns
    columns=$(sed -E 's/,|$/ text&/g; s/\b(id|quantity) text/\1 bigint/g; q' "$source")
    new_database &&
        psql -Xq -v ON_ERROR_STOP=1 -c "CREATE TABLE records ($columns, PRIMARY KEY (id))" \
            -c "\copy records FROM '$source' CSV HEADER" -c 'VACUUM ANALYZE'
}

# Sets $input to the source in the format $type, and $path to what the reader is given.
convert_source() {
    case $type in
    csv | lines) ;;
    gzip | zstd) input=$source.${SUFFIX[$type]} && cached "$input" "$type" -c "$source" ;;
    postgres) load_source ;;
    *) input=$source.$type && { [ -e "$input" ] || convert csv "$source" "$type" "$input"; } ;;
    esac || return
    path=$input
    [ "$shape" = files ] || return 0
    path="$source.$type-files/*"
    [ -e "$source.$type-files" ] || case $type in
    csv) scatter "$input" "$source.$type-files" 1 '' ;;
    json) scatter "$input" "$source.$type-files" 1 ']' ;;
    xml) scatter "$input" "$source.$type-files" 2 '</records>' ;;
    *) scatter "$input" "$source.$type-files" 0 '' ;;
    esac
}

# ---- Jobs ----

# Prints a component's options:  options_of reader|writer TYPE PATH COLUMN-TYPE
options_of() {
    local columns="columns: {id: text, customer: text, country: text, quantity: $4}"
    case $1-$2 in
    *-sqlite) echo "database: '$3', table: records" ;;
    *-fixed) echo "path: '$3', columns: {$(sed "s/quantity: [0-9-]*/& $4/" "$source.columns")}" ;;
    *-postgres) echo 'database: dbname=postgres, table: records' ;;
    reader-lines | reader-own) echo "path: '$3'" ;;
    reader-xml) echo "path: '$3', element: record, $columns" ;;
    reader-*) echo "path: '$3', $columns" ;;
    writer-command) echo "shell: cat >> '$3'" ;;
    writer-http) echo "url: '$BENCH_URL/${3##*/}', format: jsonl" ;;
    writer-discard) ;;
    *) echo "path: '$3'" ;;
    esac
}

# Prints a job:  job_of READER INPUT WRITER OUTPUT COLUMN-TYPE [MORE-OF-THE-STEP]
job_of() {
    echo "jobs: {row: {steps: [{name: row, ${6:-}
        reader: {type: $1, $(options_of reader "$1" "$2" "$5")},
        writer: {type: $3, $(options_of writer "$3" "$4" "$5")}}]}}"
}

# convert READER INPUT WRITER OUTPUT
convert() {
    job_of "$@" "$([ "$shape" = faulty ] && echo text || echo int)" >"$work/convert.yaml" &&
        "$build/batchrun" "$work/convert.yaml" row -q --state "$work/convert.db"
}

# Prints the row's job:  row_job TYPE OUTPUT
row_job() {
    local reader=csv writer=csv output=$2 more=''
    case $role-$1 in
    task-*)
        echo "jobs: {row: {steps: [{name: row, tasklet: {type: $1, copy: '$path', to: '$2.csv'}}]}}"
        return ;;
    read-gzip | read-zstd) ;;
    write-gzip | write-zstd) output+=.${SUFFIX[$1]} ;;
    read-lines) reader=lines writer=lines ;;
    read-*) reader=$1 ;;
    process-*) more="processors: [{type: $type, ${PROCESSOR_OPTIONS[$type]}}]," ;;
    write-lines | write-own) writer=$1 more='processors: [{type: select, fields: [customer]}],' ;;
    write-*) writer=$type ;;
    esac
    [ "$shape" != faulty ] || more="skip: {limit: 1_000_000_000, rejects: '$work/ours.rejects'},"
    job_of "$reader" "$path" "$writer" "$output" int "$more"
}

prepare_matrix() {
    IFS=- read -r role type shape <<<"${name#@(plugin|library)-}"
    source=$input path=$input
    [ "$type" != fixed ] || cached "$source.columns" fixed_columns
    [ "$type" != http ] || start_receiver
    [ "$role" != read ] || convert_source || return
    export BENCH_ROW=$name BENCH_SOURCE=$source BENCH_PATH=$path
}

# Sets $command to run the row's job:  command_for TYPE OUTPUT-NAME
command_for() {
    row_job "$1" "$work/$2" >"$work/row.yaml"
    command=("$build/batchrun" "$work/row.yaml" row -q --state "$work/state.db")
}

ours_matrix() {
    command_for "$type" ours
    case $name in
    plugin-*)
        command_for own ours && build_plugin && echo 'plugins: [plugin.so]' >>"$work/row.yaml" ;;
    library-*) command=("$build/tests/bench/library" job "$work/row.yaml" "$work/state.db") ;;
    esac
}

peer_matrix() {
    [ "$1" != builtin ] || command_for "$type" builtin
}

before_matrix() {
    rm -f "$work/$1.${SUFFIX[$type]:-}"
    [ "$shape" != files ] || compgen -G "$path" | xargs -d '\n' cat >/dev/null
}

# The floor copies an output, which `discard` does not leave.
after_matrix() {
    [ "$type" != discard ] ||
        sqlite3 "$work/state.db" 'SELECT written FROM steps ORDER BY id DESC LIMIT 1' >"$work/ours"
}

# ---- Checks ----

check_matrix() {
    local output=$work/$1
    [ ! -e "$output.${SUFFIX[$type]:-}" ] || mv "$output.${SUFFIX[$type]}" "$output"
    case $role-$type-$shape-$1 in
    *-xmlwf) ;; # It only parses, and fails on a malformed document.
    read-*-faulty-*)
        grep -v '?$' "$source" | cmp - "$output" &&
            [ "$(wc -l <"$output.rejects")" = "$(grep -c '?$' "$source")" ] ;;
    read-* | write-csv-* | task-*) cmp "$source" "$output" ;;
    write-gzip-* | write-zstd-*) "$type" -dc <"$output" | cmp - "$source" ;;
    process-*) awk -F , -v OFS=, "${PROCESSOR_AWK[$type]:-1}" "$source" | cmp - "$output" ;;
    write-lines-*) tail -n +2 "$source" | cut -d , -f 2 | cmp - "$output" ;;
    write-discard-*) [ "$(<"$output")" = "$(($(wc -l <"$source") - 1))" ] ;;
    *) convert "${type/@(command|http)/jsonl}" "$output" csv "$work/back" &&
        cmp "$source" "$work/back" ;;
    esac
}
