"""Valid edits of a generated case."""

from contextlib import suppress

from pydantic import ValidationError

from sailplane.engine.diff.compare import compare
from sailplane.engine.diff.mapping import declared_values
from sailplane.manifests.markers import Immutable, Locates, Refers
from tests.registry.fields import dotted, edited, given, given_leaves, inner_block, steers, value_at
from tests.registry.hints import SINGLE_USE


def is_allowed(kind, values, observed):
    """Whether the engine would send this change. That chooses what to try, and judges no outcome."""
    model = kind.parameters
    return not compare(model, declared_values(model, values), {}, observed.fields, kind.driver.casing).refused


def changed(generator, values, observed=None):
    """With another value in as many fields as can take one, given what is `observed`."""
    edits = [
        (path, other)
        for path, chain, value in given_leaves(generator.model, values)
        if not (steers(chain) or chain[0].marker(Locates) or is_fixed(chain))
        if (other := generator.other_value(path, value)) is not None
    ]

    def accepts(new):
        return not generator.field_errors(new) and (observed is None or is_allowed(generator.kind, new, observed))

    return _applied(values, edits, accepts)


def emptied(generator, values):
    """With an empty or zero value in as many fields as can take one, of those that can change and name nothing."""

    def is_kept(path, value):
        """Validation neither refuses it nor takes it for an absent field."""
        with suppress(ValidationError):
            read = generator.model.model_validate(edited(values, path, value)).values()
            return value_at(read, path) is not None
        return False

    edits = [
        (path, type(value)())
        for path, chain, value in given_leaves(generator.model, values)
        if not (steers(chain) or chain[0].marker(Locates) or chain[-1].block or generator.requires(path))
        if not (is_fixed(chain) or chain[-1].marker(Refers)) and is_kept(path, type(value)())
    ]
    return _applied(values, edits, lambda new: not generator.field_errors(new))


def is_fixed(chain):
    return any(not rule.when for field in chain if (rule := field.marker(Immutable)))


def shrinking(generator, values, *, gradually=True):
    """Ever smaller cases: without some leaves, without all that can go, and then without blocks too."""
    for blocks, share in ((False, 0.4), (False, 1), (True, 1))[0 if gradually else -1 :]:
        paths = [
            path
            for path, chain, _ in given(generator.model, values)
            if (blocks or not (inner_block(chain[-1]) or steers(chain))) and not generator.requires(path)
            if generator.random.random() < share
        ]
        if (smaller := _without(generator, values, paths)) != values:
            yield (values := smaller)


def repeatable(generator, stages):
    """The stages that can be declared a second time, without the values that serve only once."""
    for values in stages:
        for path, _, _ in list(given(generator.model, values)):
            values = edited(values, path, None) if (generator.kind.name, dotted(path)) in SINGLE_USE else values
        if not generator.field_errors(values):
            yield values


def _without(generator, values, paths):
    """Some fields can go only after others, and some only together with a sibling."""

    def is_valid(smaller):
        return not generator.field_errors(smaller)

    def left():
        return [(path, None) for path in paths if value_at(values, path) is not None]

    values = _applied(values, left(), is_valid)
    for first, second in ((a, b) for a in left() for b in left() if a[0][:-1] == b[0][:-1] and a[0] < b[0]):
        values = smaller if is_valid(smaller := _with_all(values, [first, second])) else values
    return _applied(values, left(), is_valid)


def _applied(values, edits, accepts):
    """With those of the edits that are accepted. Most are, so they are tried in halves."""
    result = _with_all(values, edits)
    if result == values or accepts(result):
        return result
    if len(edits) == 1:
        return values
    middle = len(edits) // 2
    return _applied(_applied(values, edits[:middle], accepts), edits[middle:], accepts)


def _with_all(values, edits):
    for path, value in edits:
        values = values if value_at(values, path) is None else edited(values, path, value)
    return values
