# shellcheck shell=bash disable=SC2034,SC2154 # the variables are those of `bench`
# The jobs and checks of the rows for ranges and compression.

ours_ranges() {
    command=("$build/batchrun" "$here/../../jobs.yaml" ranges -q --state "$work/state.db"
        "input=$input" "$@")
}

ours_count() {
    ours_ranges output=/dev/null
}

ours_match() {
    pattern='[0-9]{4}'
    ours_ranges "output=$work/ours" "match=$pattern"
}

ours_literal() {
    pattern=whale
    ours_ranges "output=$work/ours" "match=$pattern"
}

# From here on the row's input is the compressed file.
ours_gunzip() {
    cached "$input.gz" gzip -c "$input"
    input=$input.gz
    ours_words "$@"
}

# wc counts line feeds, which is one fewer if the last line has none.
check_count() {
    local lines
    lines=$(grep -ac '' "$input")
    if [ "$1" = ours ]; then
        "$build/batchrun" status "$here/../../jobs.yaml" ranges --state "$work/state.db" --json |
            grep -o "\"written\": $lines," >"$work/ours"
    else
        (($(<"$work/$1") + $(tail -c 1 "$input" | tr -d '\n' | wc -c) == lines))
    fi
}

check_grep() {
    cached "$input.$job" grep -aE "$pattern" "$input" && cmp "$work/$1" "$input.$job"
}

# gzip writes nothing, and has compared its own checksum.
check_gunzipped() {
    [ "$1" != ours ] || input=${input%.gz} check_word_rule ours
}
