import pytest

from sailplane.engine.store.records import OMITTED, Holding, State
from sailplane.engine.store.table import TooLarge


def test_a_state_sheds_what_can_be_found_again_and_never_what_it_owns():
    holding, desired = Holding(last_applied={"a": "é" * 500}), {"b": "x" * 1000}
    state = State(holding=holding, desired=desired, seen="read", at_provider={"id": "1", "log": "x" * 1000})

    def within(limit):
        text = state.encoded_within(limit)
        assert len(text.encode()) <= limit
        return State.model_validate_json(text)

    assert within(4000) == state
    assert within(2500) == state.model_copy(update={"at_provider": {"id": "1", "log": OMITTED}})
    smallest = within(1500)
    assert (smallest.holding, smallest.desired, smallest.at_provider["id"]) == (holding, None, "1")
    assert smallest.seen not in ("", state.seen)
    with pytest.raises(TooLarge):
        within(1000)
