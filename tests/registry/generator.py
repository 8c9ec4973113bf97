"""Valid manifests of any managed kind, as few as cover every field of its model.

A case starts with every field drawn at random. Then whatever validation complains of is dropped or drawn again, until
nothing is left to complain of.
"""

import re
from random import Random

from pydantic import ValidationError

from sailplane.kinds.upbound._models import wrap
from sailplane.manifests.blocks import FieldError
from tests.registry.drawing import Drawing
from tests.registry.fields import (
    dotted,
    edited,
    given,
    given_leaves,
    inner_block,
    is_required,
    is_telling,
    leaf_chains,
    own_fields,
    spellings_of,
    title,
    value_at,
)
from tests.registry.hints import ONLY_IN_SPELLING, in_effect
from tests.registry.rules import world_faults
from tests.registry.world import NAMESPACE

_ROUNDS_OF_MENDING = 25
_FRUITLESS_TRIES = 600


def spelt(kind, name, values):
    """A manifest of the kind, for a `forProvider` in the shape of its dialect's first spelling."""
    if not kind.model.namespaced:
        for path, chain, value in given_leaves(kind.parameters, values):
            if chain[-1].block:
                values = edited(values, path, value | {"namespace": NAMESPACE})
    spelling = getattr(kind.model.model_fields["spec"].annotation, "spelling", None)
    if spelling and spelling.version.wraps:
        values = wrap(kind.parameters, values)
    values = ONLY_IN_SPELLING.get((kind.api_version, kind.name), dict)(values)
    metadata = {"name": name} | ({"namespace": NAMESPACE} if kind.model.namespaced else {})
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, "spec": {"forProvider": values}}


class Generator:
    """Makes and varies `forProvider` values, in the shape of the dialect's first spelling."""

    def __init__(self, kind, world, seed=0):
        self.kind, self.world = spellings_of(kind)[0], world
        self.model = self.kind.parameters
        self.random = Random(f"{title(kind)} {seed}")
        self.drawing = Drawing(self.kind, world, self.random)

    def field_errors(self, values, spelling=None):
        """What validation refuses, or else what the world would."""
        kind = spelling or self.kind
        try:
            manifest = kind.model.model_validate(spelt(kind, "case", values))
        except ValidationError as error:
            return [FieldError(detail["loc"][2:], detail["msg"]) for detail in error.errors()]
        faults = [*kind.field_errors(manifest), *manifest.errors_among({manifest.key: manifest})]
        return [FieldError(path[2:], message) for path, message in faults] or world_faults(
            self.kind, values, self.world
        )

    def requires(self, path):
        return is_required(*self._field_at(path))

    def covered(self, values):
        leaves = given_leaves(self.model, in_effect(self.model, values))
        return {dotted(path) for path, chain, value in leaves if is_telling(chain[-1], value)}

    @property
    def leaves(self):
        """The fields to cover."""
        return set(leaf_chains(self.model))

    def covering(self):
        missing, found, fruitless = self.leaves, [], 0
        while missing:
            assert fruitless < _FRUITLESS_TRIES, f"no valid {title(self.kind)} has {sorted(missing)}; give it hints"
            values = self._mended(self._start(missing, thin=fruitless % 3 == 2), missing)
            if values is not None and missing & self.covered(values := self._packed(values, missing)):
                found.append(values)
                missing, fruitless = missing - self.covered(values), 0
            else:
                fruitless += 1
        return found

    def other_value(self, path, value):
        """None if the field has no other."""
        return next((drawn for _ in range(8) if (drawn := self._draw(path)) != value), None)

    def _start(self, wanted, *, thin):
        """A message may not name the field that is in the way. So some tries start with little but what is wanted."""
        values = self.drawing.block(self.model, ())
        for path, _, _ in list(given(self.model, values)) if thin else ():
            spare = not (_leads_to(path, wanted) or self.requires(path))
            if spare and value_at(values, path) is not None and self.random.random() < 0.7:
                values = edited(values, path, None)
        return values

    def _mended(self, values, wanted):
        for _ in range(_ROUNDS_OF_MENDING):
            faults = self.field_errors(values)
            if not faults:
                return values
            for fault in faults:
                values = self._mend(values, fault, wanted)
        return None

    def _mend(self, values, fault, wanted):
        suspects = self._suspects(values, fault)
        if not suspects:
            return values
        # What no case has covered yet is the last to go.
        weights = [1 if _leads_to(path, wanted) else 10 for path in suspects]
        [path] = self.random.choices(suspects, weights)
        if value_at(values, path) is None or self.requires(path) or self.random.random() < 0.25:
            return edited(values, path, self._draw(path))
        return edited(values, path, None)

    def _suspects(self, values, fault):
        """The field at fault, and the fields near it that the message names."""
        path, words = tuple(fault.path), set(re.findall(r"\w+", fault.message))
        while path and (isinstance(path[-1], int) or not self._field_at(path) or value_at(values, path[:-1]) is None):
            path = path[:-1]
        named = [found for found, _, _ in given(self.model, values) if found[-1] in words]
        near = [found for found in named if found[: len(fault.path)] == fault.path or found[:-1] == path[:-1]]
        if isinstance(value_at(values, fault.path), dict):
            absent = ((*fault.path, word) for word in sorted(words))
            near += [found for found in absent if self._field_at(found) and found not in near]
        is_blamed = path and not any(len(found) > len(fault.path) for found in near)
        return (near or named) + ([path] if is_blamed else [])

    def _packed(self, values, wanted):
        """Adds each wanted field that fits."""
        for path, block in [((), self.model), *self._blocks(values)]:
            for name, field in own_fields(block).items():
                present = value_at(values, (*path, name))
                lacking = present is None or not is_telling(field, present)
                if lacking and dotted((*path, name)) in wanted:
                    fuller = (edited(values, (*path, name), self._draw((*path, name))) for _ in range(3))
                    telling = (one for one in fuller if dotted((*path, name)) in self.covered(one))
                    values = next((one for one in telling if not self.field_errors(one)), values)
        return values

    def _blocks(self, values):
        for path, chain, value in given(self.model, values):
            if inner := inner_block(chain[-1]):
                entries = [(*path, index) for index in range(len(value))] if isinstance(value, list) else [path]
                yield from ((entry, inner) for entry in entries)

    def _draw(self, path):
        return self.drawing.field(*self._field_at(path), path)

    def _field_at(self, path):
        """The field and the block that has it, or None if the model has no such place."""
        block, found = self.model, None
        for name in (step for step in path if isinstance(step, str)):
            if block is None or name not in own_fields(block):
                return None
            found = block, own_fields(block)[name]
            block = inner_block(found[1])
        return found


def _leads_to(path, leaves):
    place = f"{dotted(path)}."
    return any(f"{leaf}.".startswith(place) for leaf in leaves)
