"""The registry's kinds, and ways to walk a model together with values in its shape."""

import copy
from functools import cache

from sailplane.engine.api.driver import ManagedKind
from sailplane.engine.diff.mapping import left_alone
from sailplane.kinds import NATIVE, needs_provider
from sailplane.manifests.blocks import Shape, fields_of
from sailplane.manifests.markers import DriverOption, Ignores, Normalise, Required, Reset
from sailplane.manifests.references import is_link
from sailplane.manifests.secret import LocalKeyReference

KINDS = [kind for kind in NATIVE.all() if isinstance(kind, ManagedKind) and not needs_provider(kind.key)]
"""Every spelling of every managed kind that the native reconcilers serve."""


def is_classic(kind):
    return kind.key.group.endswith(".crossplane.io")


def spellings_of(kind):
    return [other for other in KINDS if (other.name, is_classic(other)) == (kind.name, is_classic(kind))]


DIALECTS = [kind for kind in KINDS if kind is spellings_of(kind)[0]]
"""One spelling for each model that somebody wrote. The others are derived from the same model."""


def title(kind):
    return f"{kind.name}.{'crossplane' if is_classic(kind) else 'upbound'}"


@cache
def own_fields(block):
    """By manifest name, without Refs and Selectors."""
    return {field.name: field for field in fields_of(block) if not is_link(field)}


def inner_block(field):
    """None for a leaf. A reference to a Secret's key is one, as its parts mean nothing apart."""
    return None if field.block is None or issubclass(field.block, LocalKeyReference) else field.block


def is_required(block, field):
    return bool(field.marker(Required)) or block.model_fields[field.attribute].is_required()


def steers(chain):
    return any(field.marker(DriverOption) or field.marker(Ignores) for field in chain)


def all_chains(block, above=()):
    """For every field at any depth, the fields that lead to it."""
    for field in own_fields(block).values():
        yield (*above, field)
        if inner := inner_block(field):
            yield from all_chains(inner, (*above, field))


def leaf_chains(block):
    return {dotted(field.name for field in chain): chain for chain in all_chains(block) if not inner_block(chain[-1])}


def dotted(path):
    """A place in a model, which a list's entries share."""
    return ".".join(step for step in path if isinstance(step, str))


def given(block, values, path=(), above=()):
    """The path, chain of fields and value of every field that counts in `values`, outermost first."""
    fields, left = own_fields(block), left_alone(block, values)
    for name, value in values.items():
        if name in left or name not in fields:
            continue
        here, chain = (*path, name), (*above, fields[name])
        yield here, chain, value
        if inner := inner_block(fields[name]):
            entries = enumerate(value) if fields[name].shape is Shape.LIST else [(None, value)]
            for index, entry in entries:
                yield from given(inner, entry, here if index is None else (*here, index), chain)


def given_leaves(block, values):
    return [(path, chain, value) for path, chain, value in given(block, values) if not inner_block(chain[-1])]


def is_telling(field, value):
    """Whether the cloud could be expected to show something else without the field."""
    reset, normalise = field.marker(Reset), field.marker(Normalise)
    if normalise and not field.block and normalise.function(value) is None:
        return False
    return not (reset and (value == reset.value or value in reset.reads_as))


def value_at(values, path):
    for step in path:
        try:
            values = values[step]
        except (LookupError, TypeError):
            return None
    return values


def edited(values, path, value):
    """A copy with another value at the path. None removes the field."""
    step, *rest = path
    result = copy.copy(values)
    if rest:
        result[step] = edited(values[step], rest, value)
    elif value is not None:
        result[step] = value
    elif value_at(values, [step]) is not None:
        del result[step]
    return result
