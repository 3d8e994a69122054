"""`python launch.py MODULE [ARGUMENT...]` runs one of the engine's modules from this folder, whatever is installed.

The plugin starts the engine this way, so the two are always of one version, and an upgrade updates both.
"""

import runpy
import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path

if __name__ == "__main__":
    package = ModuleSpec("terradelta", None, is_package=True)
    package.submodule_search_locations = [str(Path(__file__).resolve().parents[1])]
    sys.modules["terradelta"] = module_from_spec(package)
    runpy.run_module(f"terradelta.engine.{sys.argv.pop(1)}", run_name="__main__", alter_sys=True)
