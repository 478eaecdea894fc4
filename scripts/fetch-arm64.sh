#!/bin/bash
# Unpacks Debian's arm64 kernel, BusyBox and the libraries that waymark needs into a directory, from
# this machine's mirror and release. It installs nothing, and needs no root.
# Usage: fetch-arm64.sh DIRECTORY
set -euo pipefail
root=$(realpath -m "$1")
mapfile -t packages < <(awk '$1 ~ /^(build|runner)$/ && $2 ~ /^lib.*dev/ { sub(/\|.*/, "", $2); print $2 }' \
	"$(dirname "$0")/packages.txt")
packages+=(libc6-dev busybox-static)
[[ $(cat "$root/packages" 2>/dev/null) != "${packages[*]}" ]] || exit 0

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT

apt() {
	local program=$1
	shift
	"apt-$program" -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State=$state" \
		-o "Dir::State::Status=$state/status" -o "Dir::Cache=$state" -o Debug::NoLocking=true \
		-o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/nonexistent \
		-o "APT::Sandbox::User=$(id -un)" "$@"
}

list_sources() {
	# shellcheck disable=SC2016 # these are apt's variables
	apt-get indextargets 'Origin: Debian' 'Identifier: Packages' 'Component: main' --format \
		'deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(REPO_URI) $(RELEASE) main' |
		sort -u | grep .
}

download() (
	mkdir -p "$state/lists/partial" "$state/archives/partial"
	touch "$state/status"
	apt get update
	apt get install -y --download-only --no-install-recommends "${packages[@]}"
	# Without its dependencies, which would make an initramfs. The cloud kernel is the smaller.
	cd "$state/archives"
	apt get download "$(apt cache depends linux-image-cloud-arm64 | awk '/Depends: linux-image/ { print $2 }')"
)

unpack() {
	local link
	rm -rf "$root"
	mkdir -p "$root"
	for package in "$state"/archives/*.deb; do
		if [[ $package == */linux-image-* ]]; then
			dpkg-deb --fsys-tarfile "$package" | tar -xO --wildcards './boot/vmlinuz-*' >"$root/kernel"
		else
			dpkg-deb -x "$package" "$root"
		fi
	done
	# The linker would follow an absolute link out to this machine's own libraries.
	find "$root" -type l -lname '/*' | while read -r link; do
		ln -sfnr "$root$(readlink "$link")" "$link"
	done
}

if ! list_sources >"$state/sources.list"; then
	echo "$0 needs Debian, with its package lists: apt-get update" >&2
	exit 1
fi
download
unpack
echo "${packages[*]}" >"$root/packages"
