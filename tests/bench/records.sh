# shellcheck shell=bash disable=SC2034,SC2154 # the variables are those of `bench`
# The jobs and checks of the record rows.

# ---- Jobs ----

ours_records() {
    command=("$build/batchrun" "$here/records.yaml" "$job" -q --state "$work/state.db"
        "input=$input" "output=$work/ours")
}

# ---- Checks ----

# The output must have the values that `values` works out from the input, however they are spelled.
check_values() {
    cached "$input.$job" "$here/values" expected "$job" "$input" &&
        "$here/values" found "$job" "$work/$1" | cmp - "$input.$job"
}
