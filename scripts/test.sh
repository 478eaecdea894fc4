#!/bin/bash
# Runs the unit tests and the tests of the command line against $WAYMARK_BUILD, JOBS at a time.
# Usage: test.sh JOBS [ARGUMENT...], where pytest's arguments choose what runs in place of both.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
# Many tests keep a core busy and record it, so more workers than this only make noise.
jobs=$(($1 < 4 ? $1 : 4))

# The distribution's pytest belongs to the distribution's Python, which may not be first on PATH.
python=/usr/bin/python3
"$python" -c 'import pytest' 2>/dev/null || python=python3
workers=()
if "$python" -c 'import xdist' 2>/dev/null; then
	workers=(-n "$jobs" --dist loadfile)
fi

(($# < 2)) || exec "$python" -m pytest "${workers[@]}" "${@:2}"
status=0
(cd "${WAYMARK_BUILD:-build}" && ctest --parallel "$jobs" --output-on-failure --timeout 300) || status=1
"$python" -m pytest "${workers[@]}" || status=1
exit $status
