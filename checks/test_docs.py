"""The README shows what its demo prints."""

import re

from checks.support.tools import ROOT, SAILPLANE, run


def test_the_demo_brings_every_example_to_ready_and_prints_the_readmes_rows():
    def without_ages(table):
        return {tuple(line.split()[:-1]) for line in table.splitlines()}

    [shown] = re.findall(r"^NAMESPACE .*?(?=^```)", (ROOT / "README.md").read_text(), re.MULTILINE | re.DOTALL)
    printed = run(SAILPLANE, "sandbox", "--once", "--port", "0", ROOT / "examples")
    assert without_ages(shown) <= without_ages(printed)
