# shellcheck shell=bash disable=SC2034,SC2154 # the variables are those of `bench`
# The inputs, jobs and checks of the record rows.

# ---- Inputs: each prints one, made from gen's `plain` table ----

plain() {
    "$build/tests/bench/gen" plain "$1" "$SEED"
}

input_faulty() {
    plain "$1" | awk -F , -v OFS=, 'NR % 10 == 0 { $4 = $4 "x" } 1'
}

# The plain table is about a quarter as long as its XML.
input_xml() {
    plain "$(calculate %g "$1 / 4")" | awk -F , '
        NR == 1 { print "<items>"; next }
        { printf "<item id=\"%s\"><customer>%s</customer><country>%s</country>" \
                 "<quantity>%s</quantity></item>\n", $1, $2, $3, $4 }
        END { print "</items>" }'
}

input_fixed() {
    plain "$(calculate %g "$1 / 2")" |
        awk -F , 'NR > 1 { printf "%10s%-20.20s%s%4s\n", $1, $2, $3, $4 }'
}

# ---- Jobs ----

ours_records() {
    command=("$build/batchrun" "$here/records.yaml" "$job" -q --state "$work/state.db"
        "input=${1:-$input}" "output=$work/ours")
}

# Cuts the input into 10,000 files, each with the header.
ours_csv-files() {
    mkdir "$work/files"
    awk -v folder="$work/files" -v rows="$(($(wc -l <"$input") - 1))" '
        NR == 1 { header = $0; next }
        { name = sprintf("%s/%05d.csv", folder, int((NR - 2) * 10000 / rows)) }
        name != last { close(last); last = name; print header >name }
        { print >name }' "$input"
    ours_records "$work/files"
}

# ---- Checks ----

# The output must have the values that `values` works out from the input, however they are spelled.
check_values() {
    cached "$input.$job" "$here/values" expected "$job" "$input" &&
        "$here/values" found "$job" "$work/$1" | cmp - "$input.$job"
}

check_copy() {
    cmp "$work/$1" "$input"
}

check_good_rows() {
    cmp "$work/$1" <(grep -v 'x$' "$input") &&
        [ "$(wc -l <"$work/$1.rejects")" = "$(grep -c 'x$' "$input")" ]
}

check_from_xml() {
    cmp <(tail -n +2 "$work/$1") <(grep '^<item ' "$input" |
        awk -F '[<>"]' -v OFS=, '{ print $3, $7, $11, $15 }')
}

check_from_fixed() {
    cmp <(tail -n +2 "$work/$1") <(cut -c 1-10,11-30,31-32,33-36 --output-delimiter=, "$input" |
        tr -d ' ')
}
