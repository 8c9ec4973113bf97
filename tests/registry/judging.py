"""Says whether the cloud shows what it should, from the facts on the model and without the engine's diff."""

import re

import botocore.session

from sailplane.engine.diff.mapping import left_alone
from sailplane.manifests.blocks import Shape
from sailplane.manifests.markers import Immutable, Normalise, Reset, Unordered, WriteOnly
from tests.registry.fields import inner_block, own_fields, steers

_SESSION = botocore.session.get_session()


def mismatches(block, declared, shown, earlier=None, path="", fixed=None):
    """Where `shown` lacks what is declared, or has not reset what was declared `earlier`.

    `fixed` is the `Immutable` fact of a block around this one.
    """
    earlier, left = earlier or {}, left_alone(block, declared)
    for name, field in own_fields(block).items():
        if steers([field]) or field.marker(WriteOnly) or name in left:
            continue
        here, inner_fixed = f"{path}.{name}", field.marker(Immutable) or fixed
        if name in declared:
            yield from _declared(field, declared[name], shown.get(name), earlier.get(name), here, inner_fixed)
        elif name in earlier:
            yield from _dropped(field, shown.get(name), earlier[name], here, inner_fixed)


def is_shared(field):
    return field.shape is Shape.MAP or bool((rule := field.marker(Unordered)) and rule.shared)


def _declared(field, declared, shown, earlier, path, fixed):
    inner = inner_block(field)
    if inner and field.shape is Shape.BLOCK:
        yield from mismatches(inner, declared, shown or {}, earlier, path, fixed)
    elif inner:
        yield from _entries(field, declared, shown, earlier, path, fixed)
    elif _plain(field, declared) != _plain(field, shown) and not (
        _is_reset(field, declared) and _is_reset(field, shown)
    ):
        yield f"{path} is {shown!r}, not {declared!r}"


def _entries(field, declared, shown, earlier, path, fixed):
    # Where a list is compared in another form, its entries are not those that were declared earlier.
    earlier = [] if field.marker(Normalise) else earlier or []
    declared, shown = _normal(field, declared), _normal(field, _theirs(shown or []))
    if len(declared) != len(shown):
        yield f"{path} is {shown!r}, not {declared!r}"
        return
    for index, entry in enumerate(declared):
        before = earlier[index] if index < len(earlier) else {}
        candidates = shown if field.marker(Unordered) else [shown[index]]
        found = (list(mismatches(field.block, entry, one, before, f"{path}[{index}]", fixed)) for one in candidates)
        yield from min(found, key=len)


def _dropped(field, shown, earlier, path, fixed):
    is_kept = not any(_declared(field, earlier, shown, None, path, None))
    if fixed and (is_kept or not fixed.when):
        yield from [] if is_kept else [f"{path} is immutable, and has become {shown!r}"]
    elif is_shared(field):
        yield from [f"{path} still has {shown!r}"] if _theirs(shown or []) else []
    elif (reset := field.marker(Reset)) and reset.value and field.shape is Shape.LIST and field.marker(Unordered):
        # The cloud's default may have more entries, which depend on where the resource is.
        present, defaults = _normal(field, shown or []), _normal(field, reset.value)
        stale = [entry for entry in _normal(field, earlier) if entry in present and entry not in defaults]
        lacking = [entry for entry in defaults if entry not in present]
        yield from [f"{path} was dropped, and is still {shown!r}"] if stale or lacking else []
    elif reset:
        yield from [] if _is_reset(field, shown) else [f"{path} was dropped, and is still {shown!r}"]
    elif field.shape is Shape.BLOCK and inner_block(field):
        yield from mismatches(field.block, {}, shown or {}, earlier, path, fixed)


def _is_reset(field, value):
    reset = field.marker(Reset)
    if reset is None:
        return False
    if value is None or value in reset.reads_as:
        return True
    if not inner_block(field):
        return _plain(field, value) == _plain(field, reset.value)
    if not reset.value:
        return not value
    return not any(_declared(field, reset.value, value, None, "", None))


def _normal(field, value):
    normalise = field.marker(Normalise)
    return normalise.function(value) if normalise and value is not None else value


def _plain(field, value):
    value = _normal(field, _theirs(value))
    if value in ("", [], {}):
        return None
    return sorted(value) if isinstance(value, list) and field.marker(Unordered) else value


def _theirs(value):
    """Without the owner tags."""
    if isinstance(value, dict):
        return {key: entry for key, entry in value.items() if not key.startswith("sailplane:")}
    if isinstance(value, list):
        return [e for e in value if not (isinstance(e, dict) and str(e.get("key")).startswith("sailplane:"))]
    return value


def beyond_the_api(request):
    """What botocore's model forbids and botocore does not check: choices, patterns and upper limits."""
    service, operation, *_ = request.arguments
    model = _SESSION.get_service_model(service)
    [name] = [name for name in model.operation_names if name.lower() == operation.replace("_", "")]
    return list(_violations(model.operation_model(name).input_shape, request.options, request.name))


def _violations(shape, value, path):
    limits = shape.metadata
    if "enum" in limits and value not in limits["enum"]:
        yield f"{path}: {value!r} is not among the choices"
    if "max" in limits and (value if isinstance(value, int | float) else len(value)) > limits["max"]:
        yield f"{path}: {value!r} is above the limit"
    # Python lacks Unicode classes, and surrogates make no range.
    pattern = limits.get("pattern", "")
    if isinstance(value, str) and not re.search(r"\\p\{|\\uD[8-F]", pattern) and not re.search(pattern, value):
        yield f"{path}: {value!r} does not match {pattern}"
    if shape.type_name == "structure":
        for name, entry in value.items():
            yield from _violations(shape.members[name], entry, f"{path}.{name}")
    elif shape.type_name == "list":
        for entry in value:
            yield from _violations(shape.member, entry, path)
