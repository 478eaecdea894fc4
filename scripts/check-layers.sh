#!/bin/bash
# Checks that each folder of src/ includes only itself and the folders before it in this list.
set -euo pipefail
layers="base abi ring signpost heap event perfdata object machine unwind symbols profile record
	stat analysis formats fleet api cli"

cd "$(dirname "$0")/.."
grep -rnE '^\s*#\s*include "[^"]*/' src | LAYERS=$layers awk -F'"' '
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
	END { exit failed }'
