"""A folder of wheels that installs in a moment: the real uv, and stand-ins that borrow this Python's libraries."""

import re
import site
import tomllib
import zipfile
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from uv import find_uv_bin


def make_wheelhouse(folder, pyproject):
    folder.mkdir()
    for requirement in tomllib.loads(pyproject.read_text(encoding="utf-8"))["project"]["dependencies"]:
        name = re.match(r"[\w-]+", requirement)[0].replace("-", "_")
        with suppress(PackageNotFoundError):  # not for this processor
            _wheel(folder, name, version(name), {f"{name}.pth": "\n".join(site.getsitepackages())})
    with zipfile.ZipFile(_wheel(folder, "uv", version("uv"), {}), "a") as wheel:
        wheel.write(find_uv_bin(), f"uv-{version('uv')}.data/scripts/uv")
    return folder


def _wheel(folder, name, number, files):
    about = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {number}\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(path := folder / f"{name}-{number}-py3-none-any.whl", "w") as wheel:
        for member, text in (files | {f"{name}-{number}.dist-info/{key}": text for key, text in about.items()}).items():
            wheel.writestr(member, text)
    return path
