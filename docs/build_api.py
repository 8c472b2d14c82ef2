"""Writes api.md, beside this file, from the docstrings of the public names."""

import inspect
import re
import textwrap
from functools import cached_property
from pathlib import Path

import neurocomp as nc

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """# API reference

`python docs/build_api.py` writes this page from the docstrings. The networks are scikit-learn
estimators, so they also have `get_params` and `set_params`; classifiers and regressors have
`score`, and transformers `fit_transform` and `set_output`.
"""
SECTION = re.compile(r"^(\w+)\n-{3,}\n", re.MULTILINE)
ENTRY = re.compile(r"^(\S.*)\n?((?:[ \n].*\n?)*?)(?=^\S|\Z)", re.MULTILINE)


def public_names():
    """For each heading, the full names under it and what they stand for."""
    networks = [nc.registry.resolve("networks", name) for name in nc.registry.available("networks")]
    top = {f"nc.{name}": getattr(nc, name) for name in nc.__all__}
    groups = {
        "Networks": {name: each for name, each in top.items() if each in networks},
        "Codebooks, lattices, files and plugins": {
            name: each for name, each in top.items() if each not in networks
        },
    }
    for package in sorted(nc._SUBPACKAGES):
        module = getattr(nc, package)
        names = [name for name in module.__all__ if name not in nc.__all__]
        groups[f"nc.{package}"] = {f"nc.{package}.{name}": getattr(module, name) for name in names}
    return {
        heading: {name: each for name, each in names.items() if is_ours(each)}
        for heading, names in groups.items()
    }


def is_ours(thing):
    return callable(thing) and getattr(thing, "__module__", "").startswith("neurocomp")


def members(thing):
    """A class's own public methods and properties, as functions, and whether each is called."""
    for name in dir(thing) if inspect.isclass(thing) else ():
        member = inspect.getattr_static(thing, name)
        is_property = isinstance(member, property | cached_property)
        for holder in ("fget", "func", "__func__"):
            member = getattr(member, holder, member)
        if not name.startswith("_") and is_ours(member):
            yield name, member, not is_property


def parse(thing):
    """A numpydoc docstring's opening text, and each section's (names, type, text)."""
    docstring = inspect.cleandoc(thing.__doc__ or "")
    opening, *rest = SECTION.split(docstring)
    return opening.strip(), {
        title: [(*head.partition(" : ")[::2], text) for head, text in ENTRY.findall(body)]
        for title, body in zip(rest[::2], rest[1::2], strict=True)
    }


def parameters(thing):
    if inspect.isclass(thing) and issubclass(thing, Exception):
        return []
    found = inspect.signature(thing).parameters.values()
    return [each for each in found if not re.fullmatch("self|cls|_.*", each.name)]


def call(name, thing):
    bare = [each.replace(annotation=each.empty) for each in parameters(thing)]
    return name + str(inspect.Signature(bare))


def one_line(text):
    return " ".join(text.split())


def sections(thing):
    for title, entries in parse(thing)[1].items():
        yield f"\n| {title} | |\n|---|---|"
        for names, kind, text in entries:
            quoted = ", ".join(f"`{name}`" for name in names.split(", "))
            meaning = (f"_{kind}_. " if kind else "") + re.sub(r"\n +- ", "<br>", text)
            yield f"| {quoted} | " + one_line(meaning).replace("|", "\\|") + " |"


def describe(name, thing, described):
    """`described` has, for each method so far, the first class that has it."""
    signature = textwrap.fill(call(name, thing), 100, subsequent_indent="    ")
    yield f"\n### {name}\n\n```text\n{signature}\n```\n\n{parse(thing)[0]}"
    yield from sections(thing)
    lines, shared, details = [], {}, []
    for member, function, is_called in members(thing):
        if (owner := described.setdefault(function, name)) != name and function.__doc__:
            shared.setdefault(owner, []).append(f"`{member}`")
        elif function.__doc__:
            shown = call(member, function) if is_called else member
            lines.append(f"- `{shown}`: {one_line(parse(function)[0])}")
            if table := list(sections(function)):
                details += [f"\nFor `{member}`:", *table]
    for owner, names in shared.items():
        lines.append(f"- As for {link(owner)}: {', '.join(names)}")
    yield from ["", *lines, *details] if lines else ()


def link(name):
    return f"[{name.rpartition('.')[2]}](#{name.replace('.', '').lower()})"


def render():
    groups, lines, described = public_names(), [INTRODUCTION], {}
    groups["Networks"] = {"nc.SOM": nc.SOM} | groups["Networks"]  # the others refer to it
    lines += [f"- **{title}:** {', '.join(map(link, names))}" for title, names in groups.items()]
    for heading, names in groups.items():
        lines.append(f"\n## {heading}")
        for name, thing in names.items():
            lines += describe(name, thing, described)
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
