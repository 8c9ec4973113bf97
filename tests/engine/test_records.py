import pytest

from sailplane.engine.api.errors import TooLarge
from sailplane.engine.api.state import OMITTED, Applied, LastRead, State
from sailplane.engine.store.table import FORMAT


def test_a_state_sheds_what_can_be_found_again_and_never_what_it_owns():
    applied, last_read = Applied(fields={"a": "é" * 500}), LastRead(desired={"b": "x" * 1000}, digest="read")
    state = State(format=FORMAT, applied=applied, last_read=last_read, at_provider={"id": "1", "log": "x" * 1000})

    def within(limit):
        text = state.encoded_within(limit)
        assert len(text.encode()) <= limit
        return State.model_validate_json(text)

    assert within(4000) == state
    assert within(2500) == state.model_copy(update={"at_provider": {"id": "1", "log": OMITTED}})
    smallest = within(1500)
    assert (smallest.applied, smallest.last_read.desired, smallest.at_provider["id"]) == (applied, None, "1")
    assert smallest.last_read.digest not in ("", last_read.digest)
    with pytest.raises(TooLarge):
        within(1000)
