#!/bin/bash
# What a new user does with an installed waymark, beside a built ./requests.
set -euxo pipefail

waymark record -- ./requests
waymark report | grep serve
waymark explain --span request | grep wait_for_disk
waymark view -o profile.html
grep -q wait_for_disk profile.html || test "$(stat -c %s profile.html)" -gt 10000
waymark annotate serve >/dev/null
waymark record --heap -o heap.data -- ./requests
waymark report heap.data | grep serve
