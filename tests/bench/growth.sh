# shellcheck shell=bash disable=SC2034,SC2153,SC2154 # the variables are those of `bench`
# With GROWTH=1, a row runs without peers at three sizes, and is judged by how its costs grow.

# These must hold something for each distinct word, key, file, job or step of their input, or fill
# large buffers. The row's cap holds for them too.
HOLDERS='words-*,workers,gzip-words,*queue-*,*-files,command-*,tasklet-steps,ranges-http'

# Sets $cpu_seconds and $peak_kib, and adds to $line:  run_at SCALE CHECK|- PARAMETER...
run_at() {
    local SCALE=$1
    prepare_row "${@:3}" || return
    runs=$RUNS
    time_ours || return
    [ "$2" = - ] || "check_$check" ours || problem "$name: batchrun's output is wrong"
    line+=$(printf ' %8.3f %6.3f %4d' "$seconds" "$cpu_seconds" $(((peak_kib + 1023) / 1024)))
}

# A row of under 5 units has its own size as the usual one. Others have it, or 50, as the tenfold.
grow_row() {
    local line usual usual_cpu usual_kib most_kib
    [[ $megabytes != 0.0* ]] || { echo "$name has only one size" && return; }
    line=$(printf %-27s "$name")
    usual=$(calculate %g "$SCALE * ($megabytes < 5 ? 1 : $megabytes < 50 ? 0.1 : 5 / $megabytes)")
    run_at "$(calculate %g "$usual / 100")" check "$@" && run_at "$usual" check "$@" || return 0
    usual_cpu=$cpu_seconds usual_kib=$peak_kib
    run_at "$(calculate %g "$usual * 10")" - "$@" || return 0
    echo "$line"
    if [ "$(calculate %d "$cpu_seconds > 15 * $usual_cpu + 0.05")" = 1 ]; then
        problem "CPU time grows faster than the input"
    fi
    most_kib=$((usual_kib + 16 * 1024))
    ! fits "$name" "$HOLDERS" || most_kib=$((usual_kib * 10))
    ((peak_kib <= most_kib)) || problem "memory grows with the input"
}

growth_heading() {
    printf '%27s %20s %20s %20s\n%27s' '' tiny usual tenfold ''
    printf ' %8s %6s %4s' seconds CPU MiB seconds CPU MiB seconds CPU MiB
    echo
}
