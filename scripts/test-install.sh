#!/bin/bash
# Tries both ways in, each in a clean Debian root: the package, and a clone of the last commit.
# Needs root and a mirror. Usage: test-install.sh [package] [clone]
# SUITE and MIRROR default to this machine's release and to debootstrap's mirror.
set -euo pipefail
cd "$(dirname "$0")/.."
build=$(realpath "${WAYMARK_BUILD:-build}")

if ((EUID)); then
	echo "$0 needs root, for debootstrap and chroot" >&2
	exit 1
fi
work=$(mktemp -d -p /var/tmp waymark-install-XXXXXX)
trap 'rm -rf --one-file-system "$work"' EXIT

# Runs a script from standard input in a root. Its mounts and processes end with it.
inside() {
	{ echo "mount -t sysfs -o ro sysfs /sys" && cat; } >"$1/root/script"
	unshare --mount --pid --fork --kill-child --mount-proc="$1/proc" chroot "$1" \
		/usr/bin/env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
		DEBIAN_FRONTEND=noninteractive bash -eux /root/script </dev/null
}

new_root() {
	if [[ ! -d $work/clean ]]; then
		debootstrap --variant=minbase "${SUITE:-$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)}" \
			"$work/clean" ${MIRROR:+"$MIRROR"} >"$work/debootstrap.log" ||
			{ tail "$work/debootstrap.log" >&2 && exit 1; }
		cp /etc/hosts "$work/clean/etc/"
	fi
	cp -a "$work/clean" "$work/$1"
	cp tests/install/use.sh "$work/$1/root/"
}

package() {
	local version
	version=$("$build/waymark" --version | cut -d' ' -f2)
	new_root package
	cp "$build/waymark_${version}_"*.deb "$work/package/root/"
	# Built out here, so that no compiler brings in a library that the package forgot.
	cc -O2 -Iinclude tests/install/requests.c -L"$build" -lwaymark-signpost -o "$work/package/root/requests"
	inside "$work/package" <<-'END'
		cd /root
		apt-get -qq update
		apt-get -qq install -y --no-install-recommends ./waymark_*.deb >/dev/null
		bash use.sh
		apt-get -qq purge -y waymark >/dev/null
		test -z "$(find /usr -name '*waymark*')"
	END
}

clone() {
	new_root clone
	git clone -q --bare . "$work/clone/srv/waymark.git"
	inside "$work/clone" <<-'END'
		cd /root
		apt-get -qq update
		apt-get -qq install -y --no-install-recommends git make >/dev/null
		git clone -q file:///srv/waymark.git
		cd waymark
		make demo >../demo.log || { tail -40 ../demo.log; exit 1; }
		make install >/dev/null
		cc -O2 tests/install/requests.c $(pkg-config --cflags --libs waymark-signpost) -o ../requests
		cd ..
		rm -r waymark
		bash use.sh
	END
}

(($#)) || set -- package clone
for way; do
	case $way in
	package) package ;;
	clone) clone ;;
	*) echo "usage: $0 [package] [clone]" >&2 && exit 2 ;;
	esac
	echo "== $way: passed"
done
