"""Ordinary Python: parsing, JSON, regular expressions, copying and compression."""

import ast
import copy
import inspect
import json
import re
import zlib

source = inspect.getsource(inspect)
for _ in range(6):
    tree = copy.deepcopy(ast.parse(source))
    text = ast.unparse(tree)
    names = sorted(re.findall(r"\w+", text), key=str.lower)
    zlib.compress(json.dumps(json.loads(json.dumps([{"name": name} for name in names])), indent=1).encode())
