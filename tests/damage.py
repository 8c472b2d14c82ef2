"""Ways to damage a file, for test_fuzz.py. Each takes bytes and a `random.Random`."""

import io
import json
import re
import zipfile

import numpy as np

WORDS = [
    *(bytes([byte]) for byte in b"\0\xff\xe9\r\n\t \"',;|#%:=-.x(){}[]"),
    *b"0 -1 1e999 nan inf 1,5 1.234,5 99999 4294967297 1_0 NA ``` Total #n hexa weight=".split(),
    *(text.encode() for text in ("\ufeff", "\N{SUPERSCRIPT TWO}", "\u0663", "\u2028", "\x85")),
    b"",
    b"9" * 400,
]


def any_bytes(content, random):
    at, stop = sorted(random.randrange(len(content) + 1) for _ in range(2))
    return random.choice(
        [
            content[:at],
            content[:at] + content[stop:],
            content[:stop] + content[at:],
            content[:at] + random.choice(WORDS) + content[at:],
            content[:at] + random.randbytes(1) + content[at + 1 :],
            content[:at] + b"\xff\xff\xff\x7f" + content[at + 4 :],
        ]
    )


def in_place(content, random):
    at = random.randrange(len(content))
    word = random.choice([random.randbytes(1), random.choice(WORDS)[:10]])
    return content[:at] + word + content[at + len(word) :]


def text(content, random):
    for _ in range(random.randint(1, 3)):
        if not (pattern := random.choice([None, rb"([\w.]+)", rb"([\w.]+)", rb"(\W)", rb"(.*\n)"])):
            content = any_bytes(content, random)
            continue
        parts = re.split(pattern, content)
        at = random.randrange(len(parts)) | 1
        parts[at : at + 1] = [random.choice([random.choice(WORDS), random.choice(parts), b""])]
        content = b"".join(parts)
    return content


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as source:
        return {name: source.read(name) for name in source.namelist()}


def zipped(members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", compression) as target:
        for name, content in members.items():
            target.writestr(name, content)
    return packed.getvalue()


def worksheet(content, random):
    members, name = unzipped(content), "xl/worksheets/sheet1.xml"
    return zipped(members | {name: text(members[name], random)})


VALUES = [
    *(None, True, 0, 1, 2, -1, 0.5, -0.0, 1e-320, 1e308, 10**5, 2**31, 2**63, 10**400, "", "x"),
    *("batch", "online", "cosine", "dot", [], [1, 2], [[]], {"tuple": [0, 1e308]}, {"dict": {}}),
    *({"float": "nan"}, {"float": "inf"}, {"function": "f"}, {"objects": [1, "a", None]}),
]
ARRAYS = [
    lambda a: a[:0],
    lambda a: a[:1],
    lambda a: a[:-1],
    lambda a: a[0],
    lambda a: a[::-1],
    lambda a: a[..., :0],
    lambda a: a[..., :-1],
    lambda a: a[..., None],
    lambda a: a.T,
    np.asfortranarray,
    np.zeros_like,
    lambda a: np.concatenate([a, a]),
    lambda a: a.astype(a.dtype.newbyteorder()),
    *(
        lambda a, kind=kind: a.astype(kind)
        for kind in ["?", "u1", "i4", "i8", "u8", "f2", "f4", "f8", "g", "c16", "U3", "S3"]
    ),
    *(lambda a, n=n: np.full_like(a, n) for n in (-1, 1 << 30, 1e308, np.nan, np.inf)),
]


def _places(node):
    """Every (container, key) in a JSON document."""
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from _places(node[key])


def archive(content, random):
    """A well-formed model file, but for one or two of its values or arrays."""
    members = unzipped(content)
    document = json.loads(members.pop("model.json"))
    for _ in range(random.choice([1, 1, 2])):
        places = list(_places(document))
        (node, key), (other, other_key) = random.choices(places, k=2)
        way = random.random()
        if way < 0.4:
            name = random.choice(list(members))
            members[name] = _changed(members[name], random.choice(ARRAYS))
        elif way < 0.5:
            del node[key]
        else:
            value = other[other_key] if way < 0.6 else random.choice(VALUES)
            node[key] = json.loads(json.dumps(value))
    return zipped({"model.json": json.dumps(document), **members})


def _changed(member, change):
    try:
        np.save(changed := io.BytesIO(), change(np.load(io.BytesIO(member))))
    except ValueError, TypeError, IndexError, OverflowError:  # the change does not suit the array
        return member
    return changed.getvalue()
