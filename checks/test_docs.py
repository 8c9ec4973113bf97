"""The pages on deploying name what the templates have, and the README shows what its demo prints."""

import re

from checks.support.templates import template
from checks.support.tools import ROOT, SAILPLANE, run


def rows_under(heading, page):
    """A table's rows, by the name in the first cell."""
    section = (ROOT / "docs" / page).read_text().split(f"# {heading}\n")[1].split("\n#")[0]
    return dict(re.findall(r"^\| `(\w+)` \| (.*?) \|", section, re.MULTILINE))


def test_every_parameter_has_a_row_with_its_default():
    defaults = {name: parameter.get("Default") for name, parameter in template()["Parameters"].items()}
    shown = {name: {None: "required", "": "empty"}.get(default, f"`{default}`") for name, default in defaults.items()}
    assert rows_under("Parameters", "deploying.md") == shown


def test_every_output_has_a_row():
    assert rows_under("Outputs", "deploying.md").keys() == template()["Outputs"].keys()


def test_every_parameter_of_the_bicep_is_named():
    page = (ROOT / "docs/azure.md").read_text()
    names = re.findall(r"^param (\w+)", (ROOT / "infra/main.bicep").read_text(), re.MULTILINE)
    assert [name for name in names if f"`{name}`" not in page and f" {name}=" not in page] == []


def test_the_demo_brings_every_example_to_ready_and_prints_the_readmes_rows():
    def without_ages(table):
        return {tuple(line.split()[:-1]) for line in table.splitlines()}

    [shown] = re.findall(r"^NAMESPACE .*?(?=^```)", (ROOT / "README.md").read_text(), re.MULTILINE | re.DOTALL)
    printed = run(SAILPLANE, "sandbox", "--once", "--port", "0", ROOT / "examples")
    assert without_ages(shown) <= without_ages(printed)
