"""Sailplane as a user installs it, away from the checkout. The git URL gives the last commit."""

from zipfile import ZipFile

import pytest
import yaml

from checks.support.tools import ONLINE, PYTHON313, ROOT, TOOLS, run
from tests.flow.azure.groups import group
from tests.support.builders import vpc


def uv(*arguments):
    run(TOOLS / "uv/bin/uv", "--quiet", *arguments, env=ONLINE, cwd=TOOLS)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Made from the source archive, which must therefore be whole too."""
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--python", PYTHON313, "--out-dir", folder, ROOT)
    [wheel] = folder.glob("*.whl")
    return wheel


def test_the_wheel_is_small_and_has_the_catalog_with_its_notice(wheel):
    with ZipFile(wheel) as archive:
        assert {"NOTICE", "catalog.zip", "index.json"} <= {name.rpartition("/")[2] for name in archive.namelist()}
    assert wheel.stat().st_size < 10 * 2**20


@pytest.mark.parametrize("version", ["3.11", "3.13"])
def test_the_wheel_and_the_git_url_each_run_the_sandbox(version, wheel, tmp_path):
    venv = tmp_path / "venv"
    uv("venv", "--python", TOOLS / f"python{version}/bin/python", venv)
    # A resource in each cloud, as the Function app's files get into the wheel through links.
    (tmp_path / "both.yaml").write_text(yaml.safe_dump_all([vpc(), group()]))

    for url in (wheel.as_uri(), f"git+{ROOT.as_uri()}"):
        uv("pip", "install", "--python", venv, "-c", ROOT / "requirements.txt", f"sailplane[sandbox] @ {url}")
        output = run(venv / "bin/sailplane", "sandbox", "--once", "--port", "0", "both.yaml", cwd=tmp_path)
        assert sum("Ready" in line.split() for line in output.splitlines()) == 2, output
        uv("pip", "uninstall", "--python", venv, "sailplane")
