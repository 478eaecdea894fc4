#!/bin/bash
# Profiles examples/words.c, prints the report, and leaves a flame graph. Then finds out why some
# requests of examples/server.c are slow.
set -euo pipefail
cd "$(dirname "$0")/.."
build=$(realpath --relative-base=. "${WAYMARK_BUILD:-build}")
waymark=$build/waymark
demo=$build/demo

show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

mkdir -p "$demo"
record=("$waymark" record)
if ! refusal=$("${record[@]}" -o "$demo/perf.data" -- true 2>&1); then
	echo "$refusal" >&2
	if ((EUID == 0)) || ! command -v sudo >/dev/null; then
		exit 1
	fi
	echo "This kernel does not let you profile, so the demo records through sudo." \
		"The example still runs as you."
	record=(sudo "$waymark" record --user "$(id -un)")
fi

show "${CC:-cc}" -O2 -g examples/words.c -o "$demo/words"
show "${record[@]}" -o "$demo/perf.data" -- "$demo/words"
show "$waymark" report "$demo/perf.data"
show "$waymark" export -o "$demo/flame.svg" "$demo/perf.data"

show "${CC:-cc}" -O2 -g -Iinclude examples/server.c "$build/libwaymark-signpost.a" -pthread -o "$demo/server"
show "${record[@]}" -o "$demo/server.data" -- "$demo/server"
show "$waymark" explain --span request --slower-than 1ms "$demo/server.data"

printf '\nOpen %s in a browser to see the flame graph.\n' "$demo/flame.svg"
