#!/bin/bash
# Runs every formatter's check and every linter, and names those that failed.
# Usage: lint.sh JOBS
set -uo pipefail
cd "$(dirname "$0")/.." || exit
jobs=$1
build=${WAYMARK_BUILD:-build}
failed=()

check() {
	echo "-- $1"
	"${@:2}" || failed+=("$1")
}

# The project's files that match these patterns, new ones too, for xargs -0.
files() {
	git ls-files -z --cached --others --exclude-standard -- "$@"
}

c_format() {
	files '*.c' '*.h' '*.cc' | xargs -0 clang-format --dry-run --Werror
}

# The programs in tests/programs are odd on purpose. The fuzz targets take their neighbours' flags.
c_tidy() {
	clang-tidy --quiet src/record/bpf/programs/programs.c -- -target bpf -DIS_FULL=1 -Isrc \
		-idirafter "/usr/include/$(cc -dumpmachine)" || return
	files 'src/*.c' ':!src/record/bpf/programs' ':!*/no_loader.c' \
		'tests/unit/*.c' 'tests/tools/*.c' 'fuzz/*.c' |
		xargs -0 -n 4 -P "$jobs" clang-tidy -p "$build" --quiet 2>&1 |
		sed '/^[0-9]* warnings* generated/d'
}

shell() {
	files '*.sh' .ci/run | xargs -0 shellcheck
}

python_style() {
	if ! command -v ruff >/dev/null; then
		echo "ruff is missing; install it with: pipx install ruff" >&2
		return 1
	fi
	ruff check --quiet && ruff format --check --quiet
}

python_types() {
	files '*.py' ':!tests' ':!examples' | xargs -0 -r mypy
}

viewer() (
	cd viewer || exit
	[[ -f node_modules/.package-lock.json ]] || npm ci --no-audit --no-fund || exit
	npm run --silent lint
)

check layers scripts/check-layers.sh
check clang-format c_format
check shellcheck shell
check ruff python_style
check mypy python_types
[[ ! -f viewer/package.json ]] || check "ESLint and tsc" viewer
check clang-tidy c_tidy

if ((${#failed[@]})); then
	echo "lint failed: ${failed[*]}"
	exit 1
fi
echo "lint passed"
