"""The size of an init container whose manifest leaves it open."""

from decimal import Decimal

from sailplane.manifests.values import Values, dig

_DEFAULT: Values = {"cpu": 0.5, "memory": "1Gi"}
_SMALL: Values = {"cpu": 0.25, "memory": "0.5Gi"}
_CONTAINERS = "properties.template.containers"


def default_init_size(name: str, observed: Values, desired: Values) -> object:
    containers = dig(desired, _CONTAINERS) or dig(observed, _CONTAINERS) or []
    return _default_size(_total_cpu(containers))[name]


def with_init_sizes(request: Values, desired: Values) -> Values:
    """Azure refuses an init container with more cpu than the app, even if Azure itself chose that size."""
    properties, template = request["properties"], request["properties"]["template"]
    if not template.get("initContainers"):
        return request
    app_cpu = _total_cpu(template["containers"])
    default = _default_size(app_cpu)
    declared = {
        container["name"]: container.get("resources", {})
        for container in dig(desired, "properties.template.initContainers") or ()
    }

    def sized(container: Values) -> Values:
        size = default | container.get("resources", {})
        if size["cpu"] > app_cpu:
            size |= default | declared.get(container["name"], {})
        return container | {"resources": size}

    fitted = template | {"initContainers": list(map(sized, template["initContainers"]))}
    return request | {"properties": properties | {"template": fitted}}


def _total_cpu(containers: list[Values]) -> float:
    return float(sum(Decimal(str(dig(container, "resources.cpu") or _DEFAULT["cpu"])) for container in containers))


def _default_size(app_cpu: float) -> Values:
    return _DEFAULT if app_cpu >= _DEFAULT["cpu"] else _SMALL
