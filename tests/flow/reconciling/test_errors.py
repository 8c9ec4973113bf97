"""Waiting, retryable and terminal errors; and records that outgrow their item."""

import time
from itertools import pairwise

from sailplane.engine.api.errors import Retryable
from sailplane.engine.api.state import OMITTED
from tests.flow.reconciling.looking import SETTLED, assert_sweep_writes_no_record, history, standing
from tests.flow.reconciling.widgets import widget
from tests.support.builders import role


def failing_reads(widgets, errors):
    """Returns the times of the reads."""
    times = []

    def fail(names):
        times.append(time.time())
        if errors:
            raise errors.pop()

    widgets.before_read = fail
    return times


def test_a_retryable_error_backs_off_and_is_reported_once(estate, widgets):
    times = failing_reads(widgets, [Retryable("slow down")] * 6)
    estate.apply(widget("a"), seconds=20)
    assert (estate.message("Widget/a"), standing(estate, "Widget/a")[1]) == ("slow down", "ReconcileError")
    estate.run()
    for step, (earlier, later) in enumerate(pairwise(times[:7])):
        # The queue counts delays in whole seconds.
        assert 2**step <= later - earlier <= 2 ** (step + 1) + 2
    assert history(estate, "Widget/a") == ["Failed", "Created", "Ready"]


def test_retry_after_is_obeyed_by_a_sweep_too_and_a_short_fault_gets_no_event(estate, widgets):
    times = failing_reads(widgets, [Retryable("slow down", retry_after=200)])
    estate.apply(widget("a"), seconds=100)
    estate.invoke("SweepFunction", {})  # As `sailplane drift` does.
    estate.sweep()
    assert 200 <= times[1] - times[0] < 210
    assert history(estate, "Widget/a") == ["Created", "Ready"]


def test_a_terminal_error_rests_until_a_sweep_or_an_edit(estate):
    fault = estate.fail("iam:CreateRole", "AccessDenied", 403, message="not allowed", times=100)
    estate.apply(role("a"))
    assert (len(estate.cloud_writes()), estate.message("Role/a")) == (1, "CreateRole: AccessDenied: not allowed")
    estate.sweep()
    assert (len(estate.cloud_writes()), history(estate, "Role/a")) == (2, ["Failed"])
    fault.remaining = 0
    estate.apply(role("a", description="edited"))
    estate.assert_settled(1)


def test_an_unforeseen_error_is_retried_and_its_text_shown_nowhere(estate, widgets, capfd):
    failing_reads(widgets, [KeyError("-".join(["planted", "value"]))])
    estate.apply(widget("a"), seconds=0)
    assert estate.message("Widget/a").startswith("internal error (KeyError)")
    estate.run()
    estate.assert_settled(1)
    assert "planted-value" not in "".join(capfd.readouterr())


def notes(letter, kib):
    return [f"{index}{letter * 1020}" for index in range(kib)]


def test_the_largest_manifest_and_a_huge_status_fit_their_record(estate, widgets):
    estate.apply(widget("a", notes=notes("a", 120)), widget("b", notes=notes("a", 120)))
    widgets["a"]["Log"] = "x" * 500_000
    estate.sweep()
    assert standing(estate, "Widget/a") == SETTLED
    assert estate.at_provider("Widget/a") == {"id": "a-1", "notes": OMITTED, "log": OMITTED}
    assert_sweep_writes_no_record(estate)

    # During an update, the old entries and the new are both owned.
    estate.apply(widget("a", notes=notes("b", 120)), widget("b", notes=notes("b", 120)))
    assert "too large to manage" in estate.message("Widget/a")
    assert widgets.writes_to("a") == ["create"]

    estate.apply(widget("a", notes=notes("b", 40)))
    estate.assert_settled(1)
    assert (list(widgets.cloud_state), widgets["a"]["Notes"]) == (["a"], notes("b", 40))
