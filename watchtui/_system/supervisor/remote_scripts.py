"""What a POSIX shell on another host is told, to start a job there once, follow it and end it.

Each script is in braces, so that one which is cut off on its way does nothing. The shell answers in lines that begin
with TAG: "prepared FOLDER", "refused WHY", "data N" and then N bytes of output, "idle", and "end RESULT". A result is
an exit code, "lost" or "never", and is followed by "incomplete" if some output could not be kept.
"""

from shlex import join, quote

TAG = "watchtui-job:"

_FUNCTIONS = r"""
say() { echo "$tag $*"; }
nap() { sleep "$1" 2>/dev/null || sleep 1; }
boot_id() { cat /proc/sys/kernel/random/boot_id 2>/dev/null; }
read_leader() {
    state= ticks=
    { read -r line < "/proc/$pid/stat"; } 2>/dev/null || return 1
    set -- ${line##*) }; state=$1 ticks=${20}
}
# The job's process groups that have a live process.
live_groups() {
    if [ ! -r /proc/self/stat ]; then kill -s 0 -- "-$pid" 2>/dev/null && echo "$pid"; return; fi
    if read_leader && [ "$ticks" != "$started" ]; then return; fi
    cat /proc/[0-9]*/stat 2>/dev/null | while read -r line; do
        set -- ${line##*) }
        if [ "$1" != Z ] && { [ "$3" = "$pid" ] || [ "$4" = "$pid" ]; }; then echo "$3"; fi
    done | sort -u
}
runs() { { read_leader && [ "$state" != Z ] && [ "$ticks" = "$started" ]; } || [ -n "$(live_groups)" ]; }
has_exited() { set -- "$dir"/exit.*; [ -e "$1" ] && result=${1##*.}; }
signal_and_wait() {
    for group in $(live_groups); do kill -s "$1" -- "-$group"; kill -s CONT -- "-$group"; done 2>/dev/null
    give_up=$(($(date +%s) + $2))
    while runs; do [ "$(date +%s)" -le "$give_up" ] || return 1; say idle; nap 0.1; done
    mv "$dir/running" "$dir/exit.$3" 2>/dev/null; return 0
}
# Whoever makes `claimed` decides whether the job starts, so a start that is still on its way can't come later.
find_job() {
    if [ ! -O "$dir" ]; then result=lost; return; fi
    if mkdir "$dir/claimed" 2>/dev/null; then : > "$dir/never"; fi
    if [ -e "$dir/never" ]; then result=never; return; fi
    [ -s "$dir/pid" ] || sleep 5
    read -r pid started boot < "$dir/pid" && [ "$boot" = "$(boot_id)" ] || result=lost
}
follow() {
    at=$1 result= idle=0
    find_job
    if [ -z "$result" ] && [ "$2" = kill ]; then signal_and_wait TERM 5 143 || signal_and_wait KILL 2 137; fi
    while :; do
        if [ -z "$result" ] && ! has_exited && ! runs; then has_exited || result=lost; fi
        # A daemon may hold the job's output open for ever.
        if [ -n "$result" ]; then for _ in 1 2 3 4 5 6; do [ -e "$dir/drained" ] || nap 0.05; done; fi
        size=$(($(wc -c 2>/dev/null < "$dir/output") + 0))
        if [ "$size" -gt "$at" ]; then
            say data "$((size - at))"; tail -c "+$((at + 1))" "$dir/output" | head -c "$((size - at))"; at=$size idle=0
        else
            say idle; idle=$((idle + 1))
        fi
        [ -z "$result" ] || break
        if [ "$idle" -lt 40 ]; then nap 0.05; else nap 0.5; fi
    done
    if [ -e "$dir/complete" ]; then say end "$result"; else say end "$result" incomplete; fi
}
"""
# The output goes through a pipe, since `> /dev/stderr` would empty a file. Renaming and removing work on a full disk.
_WRAPPER = """
{ sh "$1/job"; mv "$1/running" "$1/exit.$?"; } 2>&1 |
    { trap '' TERM; cat >> "$1/output" || { rm -f "$1/complete"; cat > /dev/null; }; : > "$1/drained"; }
"""
_PREPARE = """
if ! command -v "$program" > /dev/null; then say refused "command not found: $program"; exit; fi
for parent in "${TMPDIR:-/var/tmp}" /tmp "$HOME"; do
    dir=$parent/$name
    (umask 077; mkdir "$dir" && cd "$dir" && : > running && : > complete && : > output &&
        printf 'exec %s\\n' "$job" > job) 2>/dev/null && break
    rm -rf "$dir"; dir=
done
if [ -z "$dir" ]; then say refused "no folder for the job's files can be made there"; exit; fi
trap '[ -e "$dir/claimed" ] || rm -rf "$dir"' EXIT
say prepared "$dir"
"""
# Both setsid and timeout give the job a process group of its own.
_START = """
if mkdir "$dir/claimed"; then
    if command -v setsid > /dev/null; then apart=setsid; elif timeout 0 true 2>/dev/null; then apart="timeout 0"
    else apart=; set -m; fi
    (trap '' HUP; exec $apart sh -c "$wrapper" sh "$dir") < /dev/null > /dev/null 2>&1 &
    pid=$!; set +m; read_leader; echo "$pid ${ticks:-0} $(boot_id)" > "$dir/pid"
fi
follow 0
"""
REMOVE = '{ [ ! -O "$dir" ] || rm -rf "$dir"; exit; }\n'


def prepare(name: str, argv: list[str]) -> str:
    """Makes the job's folder, and starts nothing."""
    return _script(f"echo\n{_FUNCTIONS}{_PREPARE}", tag=TAG, name=name, program=argv[0], job=join(argv))


def start() -> str:
    """For the shell that has answered "prepared"."""
    return _script(_START, wrapper=_WRAPPER)


def follow(folder: str, offset: int, *, kill: bool) -> str:
    return _script(f"echo\n{_FUNCTIONS}follow {offset} {'kill' * kill}\n", tag=TAG, dir=folder)


def _script(body: str, **variables: str) -> str:
    return "{\n" + "".join(f"{name}={quote(value)}\n" for name, value in variables.items()) + body + "}\n"
