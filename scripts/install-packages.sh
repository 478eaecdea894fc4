#!/bin/bash
# Installs what is missing from the named groups of packages.txt. Where that cannot be done, it
# lists the packages and lets the build go on, since they may be there in another form.
set -euo pipefail

# The lines of these groups, without the group: each is a package's alternative names.
wanted() {
	awk -v groups=" $* " 'index(groups, " " $1 " ") { print $2 }' "$(dirname "$0")/packages.txt"
}

is_installed() {
	local name
	for name in ${1//|/ }; do
		[[ $installed == *" $name "* ]] && return 0
	done
	return 1
}

# The first of the names that this release has.
available_name() {
	local name
	for name in ${1//|/ }; do
		if LC_ALL=C apt-cache policy "$name" | grep 'Candidate: [^(]' >/dev/null; then
			echo "$name"
			return
		fi
	done
}

find_available() {
	local names name
	available=() unknown=()
	for names in "${missing[@]}"; do
		name=$(available_name "$names")
		if [[ $name ]]; then available+=("$name"); else unknown+=("$names"); fi
	done
}

# The tests start ClickHouse themselves. Without its service files, nothing else can.
apt_get() {
	"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 \
		-o 'DPkg::Options::=--path-exclude=/etc/init.d/clickhouse-server' \
		-o 'DPkg::Options::=--path-exclude=*/systemd/system/clickhouse-server.service' "$@"
}

if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
	echo "Needed, by their Debian names: $(wanted "$@" | cut -d'|' -f1 | xargs)" >&2
	exit 0
fi

installed=" $(dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n' |
	sed -n 's/^installed //p' | tr ',\n' '  ') "
missing=()
for names in $(wanted "$@"); do
	is_installed "$names" || missing+=("$names")
done
((${#missing[@]})) || exit 0

# What a release lacks stays missing for ever; that is no reason to ask for a password each time.
find_available
if ((!${#available[@]})) && [[ $(available_name cmake) && $(apt-get indextargets) ]]; then
	echo "Not in this release: ${unknown[*]}" >&2
	exit 0
fi

sudo=()
if ((EUID)); then
	sudo=(sudo)
	echo "Installing with sudo: ${missing[*]%%|*}" >&2
	if ! command -v sudo >/dev/null || ! sudo true; then
		echo "No sudo. As root, run: apt-get install ${missing[*]%%|*}" >&2
		exit 0
	fi
fi

apt_get update || echo "Going on with the package lists as they are" >&2
find_available
((!${#unknown[@]})) || echo "Not in this release: ${unknown[*]}" >&2
((${#available[@]})) || exit 0
echo "Installing ${available[*]}" >&2
if ! apt_get install -y --no-install-recommends "${available[@]}" >/dev/null; then
	# One package that cannot be had must not keep out the rest.
	for name in "${available[@]}"; do
		apt_get install -y --no-install-recommends "$name" >/dev/null ||
			echo "Could not install $name" >&2
	done
fi
