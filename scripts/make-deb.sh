#!/bin/bash
# Packs a finished build as $WAYMARK_BUILD/waymark_VERSION_ARCHITECTURE.deb, for the release of
# Debian or Ubuntu that it was built on. DEBFULLNAME and DEBEMAIL name the maintainer.
set -euo pipefail
umask 022
source_root=$(realpath "$(dirname "$0")/..")
build=$(realpath "${WAYMARK_BUILD:-$source_root/build}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/waymark
docs=$root/usr/share/doc/waymark

version=$("$build/waymark" --version | cut -d' ' -f2)
architecture=$(dpkg --print-architecture)
maintainer="${DEBFULLNAME:-The waymark authors} <${DEBEMAIL:-waymark@example.invalid}>"

elf_files() {
	find "$root/usr/bin" "$root/usr/lib" -type f \( -perm -u+x -o -name '*.so*' \)
}

lay_out() {
	DESTDIR=$root cmake --install "$build" --prefix /usr >/dev/null
	elf_files | xargs -d '\n' strip --strip-unneeded -R .comment
	find "$root/usr/lib" -name '*.a' -exec strip --strip-debug -D {} +
	mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
	gzip -9n "$root"/usr/share/man/man1/*
	# With the notices of the libraries that are linked statically.
	cat "$source_root/LICENSE" /usr/share/doc/lib{iberty,utf8proc,yajl}-dev/copyright >"$docs/copyright"
	printf 'waymark (%s) unstable; urgency=medium\n\n  * Built from source.\n\n -- %s  %s\n' \
		"$version" "$maintainer" "$(date -R -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")" |
		gzip -9n >"$docs/changelog.gz"
}

# dpkg-shlibdeps expects a source package around it.
linked_dependencies() (
	cd "$work"
	printf 'Source: waymark\n\nPackage: waymark\nArchitecture: any\n' >debian/control
	elf_files | xargs -d '\n' dpkg-shlibdeps -O --warnings=0 -xwaymark | sed 's/^shlibs:Depends=//'
)

# The libraries that commands open as they need them: those named in the program, but not linked.
opened_dependencies() {
	local library package linked
	linked=$(readelf -d "$root/usr/bin/waymark")
	strings "$root/usr/bin/waymark" | grep -xE 'lib[[:alnum:]_+-]+\.so\.[0-9]+' | sort -u |
		while read -r library; do
			[[ $linked != *"[$library]"* ]] || continue
			if package=$(dpkg -S "*/$(dpkg-architecture -qDEB_HOST_MULTIARCH)/$library" 2>/dev/null); then
				printf ', %s' "${package%%:*}"
			else
				echo "$library is not installed, so the package will not depend on it" >&2
			fi
		done
}

write_shlibs() {
	local link name
	for link in "$root"/usr/lib/lib*.so "$root"/usr/lib/*/lib*.so; do
		[[ -L $link ]] || continue
		name=$(readlink "$link")
		echo "${name%%.so.*} ${name##*.so.} waymark (>= $version)"
	done >"$root/DEBIAN/shlibs"
}

write_control() {
	local control field size depends
	size=$(du -sk "$root" | cut -f1)
	mkdir "$root/DEBIAN"
	write_shlibs
	depends=$(linked_dependencies)
	depends+=$(opened_dependencies)
	control=$(<"$source_root/packaging/control.in")
	for field in "version=$version" "architecture=$architecture" "maintainer=$maintainer" \
		"size=$size" "depends=$depends"; do
		control=${control//"@${field%%=*}@"/"${field#*=}"}
	done
	echo "$control" >"$root/DEBIAN/control"
	echo "activate-noawait ldconfig" >"$root/DEBIAN/triggers"
	(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
}

lay_out
write_control
dpkg-deb --root-owner-group --build "$root" "$build/waymark_${version}_$architecture.deb"
