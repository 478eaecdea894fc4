"""Debian's arm64 kernel under QEMU, with the cross-built waymark, and a shell on its serial port."""

import base64
import json
import select
import shlex
import stat
import subprocess
from pathlib import Path

from support import BUILD

CROSS_BUILD = BUILD.with_name(f"{BUILD.name}-arm64")
SYSROOT = CROSS_BUILD / "root"

# With -icount, an instruction takes one cycle and one nanosecond, however busy this machine is.
MACHINE = "-M virt -cpu max,pauth-impdef=on -icount shift=0 -m 1G -nic none -display none -monitor none -no-reboot"
KERNEL_OPTIONS = "console=ttyAMA0 loglevel=3 panic=-1 cryptomgr.notests"
PATIENCE_S = 600


def cpio_entry(name, mode, content=b""):
    """In the "new ASCII" format, which the kernel unpacks."""
    fields = 0, mode, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name) + 1, 0
    head = b"070701" + b"".join(b"%08x" % field for field in fields) + name.encode() + b"\0"
    return b"".join(part + bytes(-len(part) % 4) for part in (head, content))


def libraries():
    """Under the names of their links, where they have any."""
    found = [path for folder in ("lib", "usr/lib") for path in (SYSROOT / folder / "aarch64-linux-gnu").glob("*.so.*")]
    targets = {path.resolve() for path in found if path.is_symlink()}
    return [path for path in found if path not in targets]


def write_initramfs(path, programs):
    files = {"init": Path(__file__).with_name("init.sh"), "bin/busybox": SYSROOT / "bin" / "busybox"}
    files |= {f"lib/{library.name}": library for library in libraries()}
    files |= programs
    with path.open("wb") as archive:
        for name in ("bin", "dev", "etc", "lib", "proc", "sys", "tests", "tmp"):
            archive.write(cpio_entry(name, stat.S_IFDIR | 0o755))
        for name, source in files.items():
            archive.write(cpio_entry(name, stat.S_IFREG | 0o755, source.read_bytes()))
        archive.write(cpio_entry("TRAILER!!!", 0))


class Guest:
    def __init__(self, initramfs):
        boot = "-kernel", SYSROOT / "kernel", "-initrd", initramfs, "-append", KERNEL_OPTIONS
        argv = ["qemu-system-aarch64", *MACHINE.split(), "-serial", "stdio", *boot]
        self.qemu = subprocess.Popen(argv, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.unread = b""

    def close(self):
        self.qemu.kill()
        self.qemu.communicate()

    def read_line(self):
        while b"\n" not in self.unread:
            if not select.select([self.qemu.stdout], [], [], PATIENCE_S)[0]:
                self.qemu.kill()
            more = self.qemu.stdout.read(1 << 16)
            assert more, "the guest has ended, or took too long"
            self.unread += more
        line, self.unread = self.unread.split(b"\n", 1)
        return line

    def read_answer(self):
        while not (line := self.read_line()).startswith(b"@@ "):
            print("console:", line.decode(errors="replace"))
        _, status, output, errors = line.split()
        return int(status), base64.b64decode(output[1:]), base64.b64decode(errors[1:])

    def exchange(self, script):
        self.qemu.stdin.write(base64.b64encode(f"cd /tmp\n{script}".encode()) + b"\n")
        return self.read_answer()

    def run(self, script, status=0, user=None):
        """Runs a script in /tmp, as root unless a user is named, and checks its exit status."""
        code, *texts = self.exchange(f"su {user} -c {shlex.quote(script)}" if user else script)
        done = subprocess.CompletedProcess(script, code, *(text.decode(errors="replace") for text in texts))
        assert code == status, f"{script}: exit {code}\n{done.stdout}\n{done.stderr}"
        return done

    def ask(self, arguments):
        """waymark's answer in JSON."""
        return json.loads(self.run(f"waymark {arguments} --format json").stdout)

    def fetch(self, name, to):
        status, content, errors = self.exchange(f"cat {name}")
        assert status == 0, errors
        to.write_bytes(content)
        return to

    def set(self, setting, value):
        """Changes a sysctl of the guest's kernel."""
        self.run(f"echo {value} >/proc/sys/kernel/{setting}")
