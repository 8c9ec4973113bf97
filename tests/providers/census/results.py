"""Turns the examples' outcomes into a result for each kind, which `results.json` stores for the docs."""

import json
import re
from collections import Counter
from pathlib import Path

from tests.providers.census.causes import SAILPLANE

FILE = Path(__file__).with_name("results.json")
BLOCKED = re.compile(r"waiting for [A-Z]\w+/|still used by|needed for the deletion of")
_UNFINISHED = ("out of time", "crashed")


def cached(path):
    lines = path.read_text().splitlines() if path.exists() else []
    return {outcome["example"]: outcome for outcome in map(json.loads, lines)}


def is_rejected(outcome):
    return any(stage == "validate" or "cannot cross API groups" in text for stage, _, text in outcome["failures"])


def blamed(outcome, cause_of):
    return {cause.blame for _, cause in _causes(outcome, cause_of) if cause.blame}


def explained(outcome, cause_of):
    return [f"{f[1]}, {f[0]}, {cause.blame or 'tolerated'}: {f[2][:300]}" for f, cause in _causes(outcome, cause_of)]


def store(outcomes, cause_of, file):
    """A kind has passed if it did in one example, and no example shows a fault of Sailplane's with it."""
    passed, failed, second_hand = set(), {}, {}
    for outcome in sorted(outcomes, key=lambda outcome: outcome["example"]):
        passed |= _passed(outcome, cause_of)
        faults = [(kind, cause) for (_, kind, _), cause in _causes(outcome, cause_of) if cause.blame]
        for kind, cause in faults:
            if kind not in failed or cause.blame == SAILPLANE:
                failed[kind] = cause
        for kind, cause in faults[:1]:
            second_hand[outcome["subject"]] = cause._replace(words=f"{kind.partition('.')[0]}: {cause.words}")
    passed -= {kind for kind, cause in failed.items() if cause.blame == SAILPLANE}
    kinds = {kind: list(cause) for kind, cause in (second_hand | failed).items()} | {k: ["passed", ""] for k in passed}
    subjects = passed | {outcome["subject"] for outcome in outcomes}
    kinds = {kind: result for kind, result in sorted(kinds.items()) if kind in subjects or result[0] == SAILPLANE}
    totals = Counter(
        min(sorted(blamed(outcome, cause_of)), key=lambda blame: blame != SAILPLANE, default="passed")
        for outcome in outcomes
    )
    lines = ",\n".join(f"{json.dumps(kind)}: {json.dumps(result)}" for kind, result in kinds.items())
    file.write_text(f'{{"examples": {json.dumps(totals, sort_keys=True)}, "kinds": {{\n{lines}\n}}}}\n')
    return f"Examples: {dict(totals)}\nKinds: {dict(Counter(result[0] for result in kinds.values()))}"


def _causes(outcome, cause_of):
    """Without the failures that only follow from another."""
    failures = [each for each in outcome["failures"] if not BLOCKED.search(each[2])] or outcome["failures"]
    return [(failure, cause_of(*failure, outcome["gaps"])) for failure in failures]


def _passed(outcome, cause_of):
    if any(message.startswith(_UNFINISHED) for *_, message in outcome["failures"]):
        return set()
    tolerated = {kind for (stage, kind, _), cause in _causes(outcome, cause_of) if not cause.blame}
    others = {failure[1] for failure in outcome["failures"] if cause_of(*failure, outcome["gaps"]).blame}
    return set(outcome["passed"]) | (tolerated - others)
