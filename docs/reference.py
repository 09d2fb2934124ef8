"""A hook of MkDocs that adds a page of docstrings for each public package."""

import inspect
import re

import griffe
from mkdocs.structure.files import File

import fastnlpml

PACKAGES = [name for name in fastnlpml.__all__ if inspect.ismodule(getattr(fastnlpml, name))]
MODULES = [fastnlpml, *(getattr(fastnlpml, name) for name in PACKAGES)]


def on_config(config):
    config.nav.append({"Reference": [f"reference/{module.__name__}.md" for module in MODULES]})


def on_files(files, config):
    for module in MODULES:
        names = [name for name in module.__all__ if not inspect.ismodule(getattr(module, name))]
        entries = "".join(f"\n::: {module.__name__}.{name}\n" for name in names)
        page = f"# {module.__name__}\n\n{module.__doc__}\n{entries}"
        files.append(File.generated(config, f"reference/{module.__name__}.md", content=page))


class TrueParameters(griffe.Extension):
    """Mends what Griffe guesses of a parameter, from the signature and the docstring's own words.

    It would give ``c1, c2`` the default of c1, and its type if the line has none. It would take a
    set's first choice for the default, and drop an "or callable" after the set.
    """

    def on_object(self, *, obj, **_):
        if not (obj.docstring and (obj.is_function or obj.is_class)):
            return
        text = obj.docstring.value
        choices = dict(re.findall(r"(?m)^(\w+) : (\{.*\}(?: or \w+)?)", text))
        untyped = ", ".join(re.findall(r"(?m)^\w+(?:, \w+)+$", text)).split(", ")
        for section in obj.docstring.parsed:
            if section.kind is not griffe.DocstringSectionKind.parameters:
                continue
            for shown in (one for one in section.value if one.name in obj.parameters):
                true = obj.parameters[shown.name]
                annotation = true.annotation if shown.name in untyped else shown.annotation
                shown.default, shown.annotation = true.default, choices.get(shown.name, annotation)
