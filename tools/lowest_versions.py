"""Print pip constraints that pin each dependency to the lowest version that pyproject.toml allows."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = [own for name, own in project["optional-dependencies"].items() if name != "dev"]
for requirement in (one for own in (project["dependencies"], *extras) for one in own):
    name, version = re.fullmatch(r"([\w-]+)(?:\[.*\])?>=([\d.]+)", requirement).groups()
    print(f"{name}=={version}")
