"""The program that the tests of diff and of the exports record."""

from support import BUILD, ROOT, build


def build_shifts(output="shifts"):
    return build("shifts.c", f"-I{ROOT}/include", BUILD / "libwaymark-signpost.a", output=output)
