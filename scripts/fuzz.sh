#!/bin/bash
# Runs fuzz targets from their seeds, and from what earlier runs found. Usage: fuzz.sh SECONDS [TARGET...]
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=$1
shift
work=$WAYMARK_BUILD-fuzz
(($#)) || mapfile -t all < <(basename -s .c fuzz/fuzz_*.c | cut -d_ -f2-)

/usr/bin/python3 tests/helpers/seeds.py "$work/inputs"
cd "$work"
status=0
for target in "${all[@]}" "$@"; do
	mkdir -p "inputs/$target"
	if "fuzz/fuzz_$target" -max_total_time="$seconds" -timeout=20 -artifact_prefix="$target-" \
		"inputs/$target" >"$target.log" 2>&1; then
		echo "$target: $(tail -n 1 "$target.log")"
	else
		echo "$target: FAILED, see $work/$target.log"
		status=1
	fi
done
exit $status
