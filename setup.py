"""Compile the one kernel source once per instruction set and float type."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

SOURCE = Path("src/neurocomp/_ext")
GENERATED = Path("build/cython")
PLATFORM = sysconfig.get_platform()
MSVC = PLATFORM.startswith("win")

COMMON_FLAGS = [] if MSVC else ["-O3", "-g0", "-fno-wrapv", "-fno-math-errno", "-ffp-contract=fast"]
COMMON_FLAGS += os.environ.get("NEUROCOMP_BUILD_FLAGS", "").split()  # unlike CFLAGS, these win
INSTRUCTION_SETS = {"baseline": []}
if PLATFORM.endswith("x86_64"):
    INSTRUCTION_SETS["avx2"] = ["-mavx2", "-mfma"]
    INSTRUCTION_SETS["avx512"] = ["-mavx512f", "-mavx512dq", "-mavx512vl", "-mfma"]
if only := os.environ.get("NEUROCOMP_BUILD_SET"):  # for `make test-sanitized`
    INSTRUCTION_SETS = {only: INSTRUCTION_SETS[only]}


def extension(name, source, flags=(), macros=()):
    return Extension(
        f"neurocomp._ext.{name}",
        [str(source)],
        include_dirs=[str(SOURCE), str(SOURCE.parent / "include")],
        depends=[str(header) for header in SOURCE.parent.rglob("*.h")],
        define_macros=[("Py_LIMITED_API", "0x030E0000"), *macros],
        py_limited_api=True,
        extra_compile_args=[*COMMON_FLAGS, *flags],
        libraries=[] if MSVC else ["m"],
    )


def kernels(instruction_set, bits):
    # Cython names a module after its file, so each build gets a one-line file of its own.
    name = f"{instruction_set}_float{bits}"
    source = GENERATED / f"{name}.pyx"
    if not source.exists():
        GENERATED.mkdir(parents=True, exist_ok=True)
        source.write_text('include "kernels.pxi"\n')
    return extension(name, source, INSTRUCTION_SETS[instruction_set], [("REAL_BITS", str(bits))])


if __name__ == "__main__":  # Cython's worker processes import this file
    setup(
        ext_modules=cythonize(
            [
                extension("cpu", SOURCE / "cpu.pyx"),
                extension("crew", SOURCE / "crew.pyx"),
                *(kernels(name, bits) for name in INSTRUCTION_SETS for bits in (32, 64)),
            ],
            build_dir="build/c",
            nthreads=min(os.cpu_count() or 1, 8),
            include_path=[str(SOURCE), "src"],
            compiler_directives={
                "language_level": 3,
                "auto_pickle": False,
                "binding": False,
                "boundscheck": False,
                "cdivision": True,
                "initializedcheck": False,
                "wraparound": False,
            },
        ),
        options={
            "build_ext": {"parallel": os.cpu_count()},
            "bdist_wheel": {"py_limited_api": "cp314"},
        },
    )
