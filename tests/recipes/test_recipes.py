"""Runs docs/recipes.md as it is written. It starts real servers, so it is not part of the default suite."""

import os
import re

import pytest
from support import ROOT, WAYMARK, need, need_bpf, run


@pytest.mark.parametrize(
    ("title", "server", "cause"),
    [
        ("PostgreSQL", "/usr/lib/postgresql/15/bin/initdb", "> pg_sleep >"),
        ("Redis", "redis-server", "cpu in keysCommand"),
        ("nginx", "nginx", "> libz.so"),
    ],
)
def test_a_recipe_names_its_cause(title, server, cause):
    need_bpf()
    need(server, "curl")
    recipe = re.search(rf"## {title}.*?```sh\n(.*?)```", (ROOT / "docs" / "recipes.md").read_text(), re.S)[1]
    assert (
        cause in run("bash", "-c", recipe, env=os.environ | {"PATH": f"{WAYMARK.parent}:{os.environ['PATH']}"}).stdout
    )
