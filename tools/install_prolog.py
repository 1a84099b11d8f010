"""Give this Python a working bridge to SWI-Prolog, installing nothing outside the checkout and its venv.

A recent swipl on PATH is used as it is. Otherwise conda-forge's goes into .tools/swipl.
"""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PREFIX = ROOT / ".tools" / "swipl"
LEAST = (9, 2)
BUILD = "swi-prolog 9.2.*"


def recent_swipl() -> bool:
    swipl = shutil.which("swipl")
    said = subprocess.run([swipl, "--version"], capture_output=True, text=True).stdout if swipl else ""
    version = re.search(r"(\d+)\.(\d+)", said)
    return version is not None and (int(version[1]), int(version[2])) >= LEAST


def bridge_works() -> bool:
    least = LEAST[0] * 10000 + LEAST[1] * 100
    goal = f"current_prolog_flag(version, V), V >= {least}, use_module(library(time))"
    code = f"import janus_swi; assert janus_swi.query_once({goal!r})['truth']"
    return subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


async def install_swipl(cache: Path) -> bool:
    """False where conda-forge has no build. Any other failure is raised, so tests never skip by accident."""
    from rattler import Gateway, VirtualPackage, install, solve
    from rattler.exceptions import SolverError

    try:
        records = await solve(
            ["conda-forge"], [BUILD], Gateway(cache / "index"), virtual_packages=VirtualPackage.detect()
        )
    except SolverError:
        return False
    await install(records, PREFIX, cache_dir=cache / "packages", show_progress=False)
    return True


def install_bridge() -> None:
    constraints = ROOT / "constraints.txt"
    # The bridge is compiled against one swipl, and a cached wheel may belong to another.
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-cache-dir", "--force-reinstall"]
    subprocess.run(
        [*command, *(["-c", str(constraints)] if constraints.exists() else []), "janus-swi"], check=True
    )


def main() -> None:
    os.environ["PATH"] = f"{PREFIX / 'bin'}{os.pathsep}{os.environ['PATH']}"
    if not recent_swipl():
        print("Installing SWI-Prolog from conda-forge into .tools/swipl", flush=True)
        with tempfile.TemporaryDirectory() as cache:
            installed = asyncio.run(install_swipl(Path(cache)))
        if not installed:
            print("conda-forge has no SWI-Prolog for this platform, so the Prolog tests will be skipped.")
            return
    if not bridge_works():
        print("Building janus-swi", flush=True)
        install_bridge()
        if not bridge_works():
            sys.exit("janus-swi was built but does not load. Run `python -c 'import janus_swi'` to see why.")


if __name__ == "__main__":
    main()
