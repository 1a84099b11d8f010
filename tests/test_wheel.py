import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROGRAM = """
import auditor, auditor.prolog, auditor.templates
audit = auditor.audit(auditor.datasets.load_german(), "sex", engine="clingo", runs=1, leakage=False)
assert "personal_status" in audit.remedy.drop and "personal_status" in audit.to_html()
print(auditor.__file__, auditor.datasets.__file__, auditor.prolog.__file__, auditor.templates.__file__)
"""


def test_a_wheel_audits_from_another_folder(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "out", "*.egg-info", "__pycache__")
    )
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True, cwd=tmp_path)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
        assert {"auditor/py.typed", "auditor/report/audit.schema.json"} <= set(wheel.namelist())
    environment = {**os.environ, "PYTHONPATH": str(site)}
    paths = subprocess.check_output(
        [sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment, text=True
    ).split()
    assert [Path(path).is_relative_to(site) for path in paths] == [True] * 4
