"""An installed copy of the build, and programs built against it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from support import BUILD, run

SANITIZERS = re.findall(r"^WAYMARK_SANITIZE:STRING=(.+)", (BUILD / "CMakeCache.txt").read_text(), re.M)
SANITIZE = [f"-fsanitize={names}" for names in SANITIZERS]
STRICT = "-Wall", "-Wextra", "-Wpedantic", "-Werror"


@dataclass
class Installed:
    prefix: Path
    libraries: Path

    def flags(self, *packages):
        environment = os.environ | {"PKG_CONFIG_LIBDIR": str(self.libraries / "pkgconfig")}
        words = run("pkg-config", "--cflags", "--libs", *packages, env=environment).stdout.split()
        return [*words, f"-Wl,-rpath,{self.libraries}", *SANITIZE]

    def build(self, source, *flags, compiler="cc"):
        program = self.prefix.parent / f"{source.stem}-{compiler}"
        libraries = self.flags("waymark", "waymark-signpost")
        run(compiler, "-O2", "-g", *STRICT, *flags, source, "-o", program, "-pthread", *libraries)
        return program


def install(directory):
    """Installs, and then moves the tree, which must not matter."""
    run("cmake", "--install", BUILD, "--prefix", directory / "first")
    prefix = (directory / "first").rename(directory / "moved")
    (library,) = prefix.rglob("libwaymark.so")
    return Installed(prefix, library.parent)
