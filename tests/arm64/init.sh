#!/bin/busybox sh
# The guest's first process. Each line from the serial port is a script in base64; each answer is a
# line with its exit status, output and errors.
# shellcheck shell=dash
/bin/busybox --install -s /bin
export PATH=/bin:/tests HOME=/tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t tmpfs tmpfs /tmp
mount -t cgroup2 cgroup2 /sys/fs/cgroup
echo 'nobody:x:65534:65534::/tmp:/bin/sh' >/etc/passwd
stty raw -echo

echo "@@ 0 . ."
while read -r script; do
	echo "$script" | base64 -d >/script
	sh -e /script </dev/null >/output 2>/errors
	echo "@@ $? .$(base64 -w0 /output) .$(base64 -w0 /errors)"
done
