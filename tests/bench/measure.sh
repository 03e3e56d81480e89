# shellcheck shell=bash
# Timing, shared by the benchmarks and the large tests. The caller sets $work to a scratch folder.

# Prints the value of an arithmetic expression:  calculate FORMAT EXPRESSION
calculate() {
    awk "BEGIN { printf \"$1\", ($2) }"
}

# Runs a command once, and sets $seconds (wall clock), $cpu_seconds and $peak_kib (of its largest
# process).
# shellcheck disable=SC2034,SC2154 # the variables are the caller's
measure() {
    local start=${EPOCHREALTIME//[!0-9]/} end user system TIMEFORMAT='%3U %3S'
    # The shell counts CPU time in milliseconds, and GNU time only in hundredths of a second.
    { time command time -q -f %M -o "$work/peak" "$@" 2>&4 4>&-; } 4>&2 2>"$work/cpu" || return
    end=${EPOCHREALTIME//[!0-9]/}
    seconds=$(calculate %.6f "($end - $start) / 1e6")
    read -r peak_kib <"$work/peak"
    read -r user system <"$work/cpu"
    cpu_seconds=$(calculate %.3f "${user/,/.} + ${system/,/.}")
}

# Writes a text's distinct words by the word rule, with grep, sed and sort:  word_list FILE
# The text must be in NFC.
word_list() {
    LC_ALL=C awk '!seen[$0]++' "$1" |
        LC_ALL=C.UTF-8 grep -aoP "[\p{L}\p{M}\p{N}]+(?:['’-][\p{L}\p{M}\p{N}]+)*" |
        LC_ALL=C sort -u -S 256M | LC_ALL=C.UTF-8 sed "s/’/'/g; s/.*/\L&/" | LC_ALL=C sort -u -S 256M
}
