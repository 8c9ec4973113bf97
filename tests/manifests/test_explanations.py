import pytest

from tests.manifests.samples import QUEUE, errors, glider
from tests.support.builders import role, vpc
from tests.support.validation import errors_in

NAME_FORM = "must be lower-case letters, digits, hyphens and dots, and start and end with a letter or digit"
BATCH = "batch.aws.crossplane.io"
OTHERS = "batch.aws.m.upbound.io/v1beta1 or batch.aws.upbound.io/v1beta1"


@pytest.mark.parametrize(
    ("written", "path", "message"),
    [
        ("seets: 2", "seets", "unknown field; did you mean seats?"),
        ("Seats: 2", "Seats", "unknown field; did you mean seats?"),
        ("colour: red", "colour", "unknown field"),
        ("wings: [{spam: 2}]", "wings[0].spam", "unknown field; did you mean span?"),
        ("wings: [{span: 2, seats: 1}]", "wings[0].seats", "unknown field here; it belongs beside wings"),
        ("wings: [{}]", "wings[0].span", "is required"),
        ("wings: [{span: 31}]", "wings[0].span", "must be at most 30"),
        ("wings: {span: 2}", "wings", "must be a list, not a mapping"),
        ("wings: [wide]", "wings[0]", "must be a mapping"),
        ("note: [a]", "note", "must be text, not a list"),
        ("seats: '2'", "seats", "must be a whole number: remove the quotes"),
        ("ratio: '2.5'", "ratio", "must be a number: remove the quotes"),
        ("towed: 'true'", "towed", "must be true or false: remove the quotes"),
        ("launch: winch", "launch", "must be Winch, Aerotow or Off; did you mean Winch?"),
        ("launch: Bungee", "launch", "must be Winch, Aerotow or Off"),
        ("callsign: X", "callsign", "must look like D-1234"),
        ("club: x", "club", "cannot hold 'x'; it must match the pattern ^[A-Z]+$"),
        ("pilots: [kim, lee]", "pilots", "takes at most 1 entry"),
        (f"tags: {{{'k' * 301}: x}}", f"tags.{'k' * 301}", "the key must have at most 300 characters"),
        ("port: []", "port", "must be a whole number or text, not a list"),
        ("fin: {span: 0}", "fin.span", "must be at least 1"),
        ("fin: [{span: 0}]", "fin[0].span", "must be at least 1"),
        ("fin: {spam: 1}", "fin.spam", "unknown field; did you mean span?"),
        ("tail: [{span: 0}]", "tail[0].span", "must be at least 1"),
        ("tail: [{span: 13}]", "tail[0].span", "is unlucky"),
        ("tail: [{}]", "tail[0].span", "is required"),
        ("tail: [{spam: 1}]", "tail[0].spam", "unknown field; did you mean span?"),
        ('"\\e[2J": 1', "\\x1b[2J", "unknown field"),
    ],
    ids=lambda value: value[:25],
)
def test_a_field_that_does_not_fit_is_explained(written, path, message):
    assert errors(glider(written)) == [(6, f"spec.{path}", message)]


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("JobQueue", "JobQueu", (2, "kind", "unknown kind JobQueu; did you mean JobQueue?")),
        ("JobQueue", "jobqueue", (2, "kind", "unknown kind jobqueue; did you mean JobQueue?")),
        ("JobQueue", "' JobQueue '", (2, "kind", "unknown kind; remove the spaces around it")),
        ("JobQueue", "[JobQueue]", (2, "kind", "must be text")),
        ("kind: JobQueue\n", "", (1, "kind", "is required")),
        ("kind:", "Kind:", (2, "Kind", "unknown field; did you mean kind?")),
        ("apiVersion", "apiVerison", (1, "apiVerison", "unknown field; did you mean apiVersion?")),
        (
            "v1alpha1",
            "v1beta1",
            (1, "apiVersion", f"JobQueue has no API version {BATCH}/v1beta1; did you mean {BATCH}/v1alpha1?"),
        ),
        (
            f"{BATCH}/v1alpha1",
            "v1",
            (1, "apiVersion", f"JobQueue has no API version v1; use {BATCH}/v1alpha1, {OTHERS}"),
        ),
        ("name: jobs", "name: Jobs", (4, "metadata.name", NAME_FORM)),
        ("name: jobs", "generateName: jobs-", (3, "metadata.name", "is required")),
        ("spec:", "sepc:", (5, "sepc", "unknown field; did you mean spec?")),
        ("    priority: 1\n", "", (6, "spec.forProvider.priority", "is required")),
        ("priority", "priorty", (8, "spec.forProvider.priorty", "unknown field; did you mean priority?")),
        (
            "  forProvider:\n    region: us-east-1\n    priority: 1\n",
            "  priority: 1\n  forProvider:\n",
            (6, "spec.priority", "unknown field here; it belongs under forProvider"),
        ),
        (
            "    priority: 1\n",
            "    priority: 1\n    deletionPolicy: Orphan\n",
            (9, "spec.forProvider.deletionPolicy", "unknown field here; it belongs beside forProvider"),
        ),
        (
            "        computeEnvironmentRef:\n          name: pool\n",
            "",
            (
                10,
                "spec.forProvider.computeEnvironmentOrder[0].computeEnvironment",
                "is required: give a value, a Ref or a Selector",
            ),
        ),
    ],
    ids=lambda value: value[1] if isinstance(value, tuple) else "",
)
def test_a_slip_in_a_real_manifest_gives_one_error(old, new, error):
    assert errors(QUEUE.replace(old, new)) == [error]


def test_a_validators_own_words_are_kept():
    [(line, path, message)] = errors(QUEUE + "    tags:\n      'aws:team': data\n")
    assert (line, path) == (14, "spec.forProvider.tags.aws:team")
    assert "aws:" in message
    assert "Value error" not in message


@pytest.mark.parametrize(
    ("text", "cause"), [("cafe\u0301", "an accent that is a character of its own"), ("a\xa0b", "a non-breaking space")]
)
def test_a_character_that_cannot_be_seen_is_named_where_it_is_refused(text, cause):
    assert cause in errors_in(role("web", description=text))["description"]


def test_a_long_key_cannot_flood_a_message():
    [(_, path, _)] = errors(glider(f"? {'k' * 50_000}", ": 1"))
    assert path == f"spec.{'k' * 495}..."


def test_an_optional_field_shows_the_example_of_its_type():
    assert errors_in(vpc(region="virginia")) == {"region": "must look like us-east-1"}
