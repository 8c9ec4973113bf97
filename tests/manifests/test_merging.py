from copy import deepcopy

import pytest

from sailplane.engine.diff.compare import merge_applied
from sailplane.engine.diff.mapping import patched
from sailplane.manifests.managed import layered
from sailplane.manifests.merging import deep_merge

BASE = {"block": {"kept": 1, "gone": 2}, "list": [{"a": 1}, {"a": 2}], "text": "x"}
OVERLAY = {"block": {"gone": None}, "list": [{"b": 3, "c": None}], "text": {"now": "a block"}}


@pytest.mark.parametrize(
    ("merge", "block", "entries"),
    [
        (deep_merge, {"kept": 1, "gone": None}, [{"b": 3, "c": None}]),
        (merge_applied, {"kept": 1, "gone": None}, [{"b": 3, "c": None}, {"a": 1}, {"a": 2}]),
        (layered, {"kept": 1, "gone": None}, [{"a": 1, "b": 3, "c": None}]),
        (patched, {"kept": 1}, [{"b": 3}]),
    ],
)
def test_each_merge_follows_its_strategy_and_leaves_its_inputs_alone(merge, block, entries):
    base, overlay = deepcopy(BASE), deepcopy(OVERLAY)
    assert merge(base, overlay) == {"block": block, "list": entries, "text": {"now": "a block"}}
    assert (base, overlay) == (BASE, OVERLAY)
