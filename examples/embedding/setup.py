"""Build both examples: python setup.py build_ext --inplace"""

from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

import neurocomp as nc

extensions = [
    Extension("in_c", ["in_c.c"], include_dirs=[nc.get_include()]),
    Extension("in_cython", ["in_cython.pyx"], include_dirs=[nc.get_include()]),
]
setup(ext_modules=cythonize(extensions, include_path=[str(Path(nc.__file__).parents[1])]))
