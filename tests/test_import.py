import ast
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

import fastnlpml

# Those of named tuples and of Dask's collections, which a package of ours may happen to have too.
FOREIGN = {"_asdict", "_fields", "_make", "_replace", "_meta", "_name"}


def test_importing_the_package_loads_no_dependency():
    script = (
        "import sys; before = set(sys.modules); import fastnlpml; print(*set(sys.modules) - before)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {"fastnlpml"}


@pytest.mark.parametrize("name", fastnlpml.__all__)
def test_each_public_name_resolves(name):
    assert getattr(fastnlpml, name).__name__.rpartition(".")[2] == name
    assert name in dir(fastnlpml)


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="no attribute 'txet'"):
        fastnlpml.txet  # noqa: B018


def test_no_package_uses_a_private_attribute_that_only_others_define():
    """import-linter sees imports alone. A subclass may use what it inherits."""
    root, homes, uses = Path(fastnlpml.__file__).parent, defaultdict(set), set()
    for path in root.rglob("*.py"):
        package = path.relative_to(root).parts[0]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            match node:
                case ast.FunctionDef(name=name) | ast.Name(id=name, ctx=ast.Store()):
                    homes[name].add(package)
                case ast.Attribute(value=ast.Name("self" | "cls"), attr=name):
                    homes[name].add(package)
                case ast.Attribute(value=owner, attr=name) if ast.unparse(owner) != "super()":
                    if name.startswith("_") and not (name.endswith("__") or name in FOREIGN):
                        uses.add((package, name))
    ours = {(package, name) for package, name in uses if homes[name]}  # not another library's
    assert ours
    assert {(package, name) for package, name in ours if package not in homes[name]} == set()
