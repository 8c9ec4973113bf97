import re
from pathlib import Path

import pytest

from sailplane.engine.api.lifecycle import TRANSITIONS, Bound, Configuring, Creating, Deleting, Gone, Lifecycle, Unbound


def test_the_diagram_in_the_docs_has_just_the_transitions_of_the_code():
    page = (Path(__file__).parents[2] / "docs/architecture.md").read_text()
    drawn = set(re.findall(r"^    ([A-Z]\w+) --> ([A-Z]\w+)", page.partition("stateDiagram")[2], re.MULTILINE))
    assert drawn == {(phase.__name__, to.__name__) for phase, targets in TRANSITIONS.items() for to in targets}


def test_what_was_never_bound_cannot_start_deleting():
    with pytest.raises(RuntimeError, match="from Unbound to Deleting"):
        Lifecycle().send_delete(0)


@pytest.mark.parametrize(
    "phase", [Unbound(ceded=True), Creating("token", 1, "request"), Configuring(1), Bound(), Deleting(2, None), Gone()]
)
def test_each_phase_comes_back_from_the_table_as_itself(phase):
    assert Lifecycle.model_validate_json(Lifecycle(phase=phase).encoded()).phase == phase
