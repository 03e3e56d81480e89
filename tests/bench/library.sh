# shellcheck shell=bash disable=SC2034,SC2154 # the variables are those of `bench`
# The jobs and checks of the library's rows. Their peers are programs too, which are built here.

ours_library() {
    export BENCH_PROGRAM=$work/peer
    into ours "$build/tests/bench/library" "$@"
}

ours_lines() {
    ours_library ranges "$input"
    cc -O2 -o "$BENCH_PROGRAM" "$here/peer_getline.c"
}

ours_coalesce() {
    local flags
    ours_library coalesce
    "$here/peer" glib-coalesce || return 0
    read -ra flags < <(pkg-config --cflags --libs glib-2.0)
    cc -O2 -pthread -o "$BENCH_PROGRAM" "$here/peer_glib.c" "${flags[@]}"
}

# The programs make their own items. This is what they must print.
input_adds() {
    echo 10000000 100000
}

check_adds() {
    cmp "$work/$1" "$input"
}

lines_and_bytes() {
    echo "$(grep -ac '' "$input") $(tr -d '\n' <"$input" | wc -c)"
}

check_lines() {
    cached "$input.lines" lines_and_bytes && cmp "$work/$1" "$input.lines"
}
