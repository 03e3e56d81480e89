# shellcheck shell=bash disable=SC2034,SC2154 # the variables are those of `bench`
# The jobs and checks of the record rows.

# ---- Jobs ----

ours_records() {
    command=("$build/batchrun" "$here/records.yaml" "$job" -q --state "$work/state.db"
        "input=$input" "output=$work/ours")
}

build_plugin() {
    cc -O2 -I"$here/../../include" -shared -fPIC -o "$work/plugin.so" "$here/plugin.c" -lm
}

# The peer is the job csv-filter, with its built-in processors.
ours_plugin() {
    export BENCH_PROGRAM=$build/batchrun
    cp "$here/plugin.yaml" "$work"
    build_plugin
    command=("$BENCH_PROGRAM" "$work/plugin.yaml" csv-filter -q --state "$work/state.db"
        "input=$input" "output=$work/ours")
}

# ---- Checks ----

# The output must have the values that `values` works out from the input, however they are spelled.
check_values() {
    cached "$input.$job" "$here/values" expected "$job" "$input" &&
        "$here/values" found "$job" "$work/$1" | cmp - "$input.$job"
}

check_plugin() {
    job=csv-filter check_values "$1"
}
