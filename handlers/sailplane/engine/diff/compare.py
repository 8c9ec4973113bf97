"""The three-way diff that serves updates, plans and drift detection, like that of `kubectl apply`.

It compares the desired, the observed and the last-applied values, all in the manifest's shape. A field that is neither
desired nor last-applied is preserved.
"""

from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

from sailplane.engine.api.changes import Change
from sailplane.engine.api.driver import Casing
from sailplane.engine.diff.mapping import cloud_fields, from_cloud, is_displaced, to_cloud
from sailplane.manifests.blocks import Block, BlockField, Shape, excluded_by
from sailplane.manifests.markers import Immutable, KeepsEmpty, Normalise, Reset, Unordered, WriteOnly
from sailplane.manifests.merging import deep_merge
from sailplane.manifests.values import Values


@dataclass(frozen=True)
class Diff:
    changes: list[Change] = field(default_factory=list)
    changed: Values = field(default_factory=dict)
    """What to send, in the cloud's shape."""

    @property
    def refused(self) -> list[Change]:
        return [change for change in self.changes if change.refusal]


def compare(block: type[Block], desired: Values, last_applied: Values, observed: Values, casing: Casing) -> Diff:
    """`observed` is in the cloud's shape; `desired` and `last_applied` are in the manifest's."""
    comparison = _Comparison(observed, to_cloud(block, desired, casing))
    changes, changed = comparison.block(
        block, "spec.forProvider", desired, last_applied, from_cloud(block, observed, casing)
    )
    return Diff(changes, to_cloud(block, changed, casing))


def merge_applied(base: Any, winner: Any) -> Any:
    """The union of two sets of last-applied values, with `winner`'s list entries first.

    Until a read confirms an update, the cloud may have the old entries or the new, so Sailplane manages both.
    """
    return deep_merge(base, winner, lists=lambda old, new, _: new + [entry for entry in old if entry not in new])


def let_go(last_applied: Values, initial: Values, desired: Values) -> Values:
    """`last_applied` without the fields that only `initProvider` gives, which are neither enforced nor reset."""
    kept = {}
    for name, value in last_applied.items():
        if name not in initial:
            kept[name] = value
        elif isinstance(value, dict):
            kept[name] = let_go(value, initial[name], desired.get(name, {}))
            if not kept[name] and name not in desired:
                del kept[name]
        elif isinstance(value, list) and name in desired:
            entries = zip(value, initial[name], desired[name], strict=False)
            merged = [let_go(*entry) if isinstance(entry[0], dict) else entry[0] for entry in entries]
            kept[name] = merged + value[len(merged) :]
        elif name in desired:
            kept[name] = value
    return kept


_Result = tuple[list[Change], Any]
"""The changes, and the value to send for them."""

_SAME: _Result = ([], None)


@dataclass(frozen=True)
class _Comparison:
    observed_resource: Values
    desired_resource: Values

    def block(self, block: type[Block], path: str, desired: Values, last_applied: Values, observed: Values) -> _Result:
        results: dict[str, _Result] = {}
        for item in cloud_fields(block):
            name = item.name
            reset = item.marker(Reset)
            # Going back to a default would set the very field that its sibling excludes.
            is_ours = name in last_applied and not (reset and reset.value and is_displaced(block, name, desired))
            if name in desired or is_ours:
                result = self.field(
                    item, f"{path}.{name}", desired.get(name), last_applied.get(name), observed.get(name)
                )
                if result[0]:
                    results[name] = result
        for item in self.conflicting(block, desired, results, observed):
            reset = item.marker(Reset)
            empty = reset.value if reset and not reset.value else None
            results[item.name] = [Change(f"{path}.{item.name}", observed[item.name], empty, resets=True)], empty
        changes = [change for found, _ in results.values() for change in found]
        return changes, {name: value for name, (_, value) in results.items()}

    def conflicting(self, block: type[Block], desired: Values, changed: Values, observed: Values) -> list[BlockField]:
        """The undeclared fields that the cloud has set, and that are mutually exclusive with one about to be set."""
        being_set = {item.name for item in cloud_fields(block) if item.name in changed and _has_value(item, desired)}
        return [
            item
            for item in (cloud_fields(block) if being_set else ())
            if item.name not in desired and _has_value(item, observed)
            if any(other.name in being_set for other in excluded_by(block, item.name)) and not self.refusal(item)
        ]

    def field(self, item: BlockField, path: str, desired: Any, last_applied: Any, observed: Any) -> _Result:
        if item.marker(WriteOnly):
            if desired is None or last_applied is None:
                return _SAME
            observed = last_applied
        if desired is None:
            changes, value = self.dropped(item, path, last_applied, observed)
            changes = [replace(change, resets=True) for change in changes]
        else:
            changes, value = self.declared(item, path, desired, last_applied, observed)
        if changes and (refusal := self.refusal(item)):
            if desired is not None and item.block:
                # Fields removed from an immutable block cannot be reset, so they are no difference.
                changes, value = self.declared(item, path, desired, None, observed)
            return _SAME if desired is None else ([replace(change, refusal=refusal) for change in changes], value)
        return changes, value

    def refusal(self, item: BlockField) -> str | None:
        immutable = item.marker(Immutable)
        if immutable and immutable.when:
            return immutable.when(self.observed_resource, self.desired_resource)
        return immutable.why if immutable else None

    def declared(self, item: BlockField, path: str, desired: Any, last_applied: Any, observed: Any) -> _Result:
        if observed is None and not desired and item.marker(KeepsEmpty) is not None:
            return [Change(path, None, desired)], desired
        reset = item.marker(Reset)
        if reset and desired == reset.value and self.is_reset(item, reset, observed) and not _shared(item):
            return _SAME
        if item.shape is Shape.BLOCK and item.block:
            return self.block(item.block, path, desired, last_applied or {}, observed or {})
        if item.shape is Shape.MAP:
            return _compare_maps(path, desired, last_applied or {}, observed or {})
        if item.shape is Shape.LIST:
            return self.lists(item, path, desired, last_applied or [], observed or [])
        if _normal(item, desired) == _normal(item, observed) or (desired == "" and observed is None):
            return _SAME
        return [Change(path, observed, desired)], desired

    def dropped(self, item: BlockField, path: str, last_applied: Any, observed: Any) -> _Result:
        reset = item.marker(Reset)
        if item.shape is Shape.MAP or _shared(item) or (item.shape is Shape.BLOCK and not reset):
            nothing: Any = [] if item.shape is Shape.LIST else {}
            return self.declared(item, path, nothing, last_applied, observed or nothing)
        if reset is None:
            return _SAME
        if self.is_set(item):
            return self.dropped_set(item, path, reset, last_applied, observed or [])
        return _SAME if self.is_reset(item, reset, observed) else ([Change(path, observed, reset.value)], reset.value)

    def dropped_set(
        self, item: BlockField, path: str, reset: Reset, last_applied: list[Any], observed: list[Any]
    ) -> _Result:
        """Removes the last-applied entries and restores the cloud's defaults. Entries that others added stay."""
        ours, present, defaults = _normal(item, last_applied), _normal(item, observed), _normal(item, reset.value)
        kept = [entry for entry in present if entry in defaults or not self.among(item, ours, entry)]
        value = kept + [entry for entry in defaults if entry not in kept]
        if value == present or observed in reset.reads_as:
            return _SAME
        return [Change(path, present, value)], value

    def is_reset(self, item: BlockField, reset: Reset, observed: Any) -> bool:
        choose = reset.default_for
        defaults = (choose(self.observed_resource, self.desired_resource),) if choose else reset.reads_as
        return observed is None or observed in defaults or _normal(item, observed) == _normal(item, reset.value)

    def is_set(self, item: BlockField) -> bool:
        unordered = item.marker(Unordered)
        if unordered and unordered.unless:
            return not unordered.unless(self.observed_resource, self.desired_resource)
        return unordered is not None

    def lists(
        self, item: BlockField, path: str, desired: list[Any], last_applied: list[Any], observed: list[Any]
    ) -> _Result:
        unordered = item.marker(Unordered)
        if unordered and (unordered.key or unordered.shared):
            return self.keyed_lists(item, unordered, path, desired, last_applied, observed)
        wanted, present = _normal(item, desired), _normal(item, observed)
        if self.is_set(item):
            same = all(self.among(item, wanted, entry, last_applied) for entry in present) and all(
                entry in present or any(self.satisfies(item, entry, other, last_applied) for other in present)
                for entry in wanted
            )
        else:
            same = len(wanted) == len(present) and all(
                self.satisfies_in_place(item, entry, other, last_applied[index] if index < len(last_applied) else {})
                for index, (entry, other) in enumerate(zip(wanted, present, strict=True))
            )
        return _SAME if same else ([Change(path, present, wanted)], desired)

    def keyed_lists(
        self,
        item: BlockField,
        rule: Unordered,
        path: str,
        desired: list[Any],
        last_applied: list[Any],
        observed: list[Any],
    ) -> _Result:
        def key_of(entry: Any) -> Any:
            return entry.get(rule.key) if rule.key else entry

        wanted, present = ({key_of(entry): entry for entry in entries} for entries in (desired, observed))
        # During an update a key has several last-applied entries. The first is the one that was sent last.
        ours: dict[Any, Any] = {}
        for entry in last_applied:
            ours[key_of(entry)] = merge_applied(entry, ours.get(key_of(entry), entry))
        changes, value = [], []
        for key, entry in wanted.items():
            if key not in present:
                changes.append(Change(f"{path}[{key}]", None, entry))
            elif item.block:
                found, changed = self.block(item.block, f"{path}[{key}]", entry, ours.get(key, {}), present[key])
                changes += found
                entry = _with_changes(item.block, present[key], changed)
            value.append(entry)
        for key, entry in present.items():
            if key in wanted:
                continue
            if rule.shared and key not in ours:
                value.append(entry)
            else:
                changes.append(Change(f"{path}[{key}]", entry, None, resets=key in ours))
        return changes, value

    def among(self, item: BlockField, wanted: list[Any], observed: Any, last_applied: list[Any] | None = None) -> bool:
        return observed in wanted or any(self.satisfies(item, entry, observed, last_applied or []) for entry in wanted)

    def satisfies(self, item: BlockField, desired: Any, observed: Any, last_applied: list[Any]) -> bool:
        """Whether an observed entry matches a declared one.

        Entries without a key cannot be paired with their last-applied forms, so the union of those applies to each.
        """
        if desired == observed or item.block is None:
            return bool(desired == observed)
        return self.satisfies_in_place(item, desired, observed, _beyond(reduce(deep_merge, last_applied, {}), desired))

    def satisfies_in_place(self, item: BlockField, desired: Any, observed: Any, last_applied: Any) -> bool:
        """The same, given this entry's own last-applied values."""
        if item.block is None:
            return bool(desired == observed)
        return not self.block(item.block, "", desired, last_applied, observed)[0]


def _compare_maps(path: str, desired: Values, last_applied: Values, observed: Values) -> _Result:
    value = {key: entry for key, entry in observed.items() if key not in last_applied} | desired
    differing = [key for key in observed | desired if observed.get(key) != value.get(key)]
    changes = [Change(f"{path}.{k}", observed.get(k), value.get(k), resets=k not in desired) for k in differing]
    return changes, value


def _with_changes(block: type[Block], observed: Values, changed: Values) -> Values:
    """Unlike `deep_merge`, this follows the model: only blocks merge, as a changed map is the whole new value."""
    inner = {item.name: item.block for item in cloud_fields(block) if item.shape is Shape.BLOCK}
    return observed | {
        name: _with_changes(model, observed.get(name) or {}, value) if (model := inner.get(name)) and value else value
        for name, value in changed.items()
    }


def _beyond(last_applied: Values, desired: Values) -> Values:
    """The last-applied fields that are no longer declared, at any depth."""
    nested = {
        name: _beyond(last_applied[name], desired[name]) for name in desired if isinstance(last_applied.get(name), dict)
    }
    return {name: value for name, value in last_applied.items() if name not in desired} | nested


def _has_value(item: BlockField, values: Values) -> bool:
    value = values.get(item.name)
    return bool(value) or (value is not None and item.marker(KeepsEmpty) is not None)


def _normal(item: BlockField, value: Any) -> Any:
    normalise = item.marker(Normalise)
    return normalise.function(value) if normalise and value is not None else value


def _shared(item: BlockField) -> bool:
    unordered = item.marker(Unordered)
    return item.shape is Shape.MAP or (unordered is not None and unordered.shared)
