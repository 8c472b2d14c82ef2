"""The docstrings of the public names, and the page that is built from them."""

import inspect
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

api = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "docs" / "build_api.py")))
PUBLIC = {name: thing for names in api.public_names().values() for name, thing in names.items()}


def listed(thing, section):
    entries = api.parse(thing)[1].get(section, [])
    return [name for names, _, _ in entries for name in re.findall(r"\w+", names)]


def everything():
    for name, thing in PUBLIC.items():
        yield name, thing
        for member, function, _ in api.members(thing):
            if member not in listed(thing, "Attributes") + listed(thing, "Parameters"):
                yield f"{name}.{member}", function


def test_the_page_is_current():
    is_current = api.PAGE.read_text(encoding="utf-8") == api.render()
    assert is_current, "Run: python docs/build_api.py"


def test_every_public_name_has_a_docstring():
    assert [name for name, thing in everything() if not thing.__doc__] == []


def test_the_parameters_match_the_signatures():
    wrong = {}
    for name, thing in everything():
        documented = listed(thing, "Parameters")
        if documented or (inspect.isclass(thing) and hasattr(thing, "get_params")):
            taken = [parameter.name for parameter in api.parameters(thing)]
            if sorted(documented) != sorted(taken):
                wrong[name] = set(documented) ^ set(taken)
    assert wrong == {}
