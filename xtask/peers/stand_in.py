"""Runs a peer's script, unchanged, on Trellium's stand-ins."""

import os
import runpy
import sys
from pathlib import Path

import trellium.compat

os.environ["RAYON_NUM_THREADS"] = os.environ["TRELLIUM_THREADS"]
trellium.compat.install()
del sys.argv[0]
runpy.run_path(str(Path(__file__).with_name(sys.argv[0])), run_name="__main__")
