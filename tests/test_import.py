import subprocess
import sys

import pytest

import fastnlpml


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
