"""For `import`: the smallest configuration that describes a resource."""

from collections.abc import Sequence
from typing import Any

from sailplane.kinds.terraform.planning import Planner
from sailplane.kinds.terraform.schema import Type, same
from sailplane.manifests.values import Values


def smallest(type_: Type, planner: Planner, shown: Values, declared: Values) -> Values:
    """Without empty values, defaults, or one of two attributes that exclude each other. It keeps what is `declared`."""
    attributes = type_.attributes
    config = {name: value for name, value in shown.items() if attributes[name].required and value in ([], {})}
    config |= _without_blanks(shown) | declared
    defaults = planner.defaults({name: value for name, value in config.items() if name in planner.required})
    for name, value in list(config.items()):
        if attributes[name].optional and same(attributes[name].type, value, defaults.get(name)):
            del config[name]
    config |= declared
    while faults := [error.path for error in planner.problems(config) if _holder(config, error.path)]:
        holder, name = _holder(config, max(faults, key=str)) or ({}, "")
        del holder[name]
    return config


def _without_blanks(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_blanks(entry) for name, entry in value.items() if entry not in ("", [], {})}
    return list(map(_without_blanks, value)) if isinstance(value, list) else value


def _holder(config: Values, path: Sequence[str | int]) -> tuple[Values, str] | None:
    """The attribute at the path, or as near to it as can be told: the block that has it, and its name."""
    found = None
    value: Any = config
    for step in path:
        try:
            block, value = value, value[step]
        except (LookupError, TypeError):
            break
        if isinstance(step, str):
            found = block, step
    return found
