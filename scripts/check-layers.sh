#!/bin/bash
# Checks the shape of src/, as docs/architecture.md describes it.
set -euo pipefail
layers="base abi ring cpython signpost heap event perfdata object machine unwind symbols tracker language profile record
	doctor stat analysis formats fleet api cli"
most_files=40
status=0

cd "$(dirname "$0")/.."
includes=$(grep -rnE '^\s*#\s*include "[^"]*/' src)

# A layer, with its sub-folders, includes only itself and the layers before it.
LAYERS=$layers awk -F'"' '
	BEGIN {
		count = split(ENVIRON["LAYERS"], names, /[ \t\n]+/)
		for (i = 1; i <= count; i++)
			rank[names[i]] = i
	}
	{
		split($1, from, "/")
		split($2, to, "/")
		if (!(from[2] in rank))
			problem = from[2] " is not a layer"
		else if (to[1] == ".." || (to[1] in rank && rank[to[1]] > rank[from[2]]))
			problem = from[2] " may not include " to[1]
		else
			next
		print $0 ": " problem
		failed = 1
	}
	END { exit failed }' <<<"$includes" || status=1

# No modules include each other in a circle. A module is NAME.c with NAME.h. A header without a source
# belongs to the files that share it, so what it includes counts as theirs.
awk -F'"' '
	function follow(module, header,    other, i, count) {
		if ((module, header) in seen)
			return
		seen[module, header]
		if (header in has_source) {
			print module, header
			return
		}
		count = split(uses[header], other, " ")
		for (i = 1; i <= count; i++)
			follow(module, other[i])
	}
	{
		sub(/:.*/, "", $1)
		module = substr($1, 5, length($1) - 6)
		uses[module] = uses[module] " " substr($2, 1, length($2) - 2)
		if ($1 ~ /\.c$/)
			has_source[module]
	}
	END {
		for (module in has_source)
			for (i = split(uses[module], headers, " "); i > 0; i--)
				follow(module, headers[i])
	}' <<<"$includes" | tsort >/dev/null || status=1

if grep -rnE '\bprofile->' src/{analysis,formats,fleet,api,cli}; then
	echo "views ask a profile through the functions of profile/profile.h"
	status=1
fi

find src tests -regextype egrep -regex '.*\.(c|cc|h|py)' -printf '%h\n' | sort | uniq -c |
	awk -v most=$most_files '$1 > most { print $2 " has over " most " files"; failed = 1 } END { exit failed }' ||
	status=1
exit $status
