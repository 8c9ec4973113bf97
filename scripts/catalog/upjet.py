"""Reads the facts about each kind from the Go types that an upjet provider generates."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

_STRUCT = re.compile(r"^type (\w+) struct \{\n(.*?)^\}", re.MULTILINE | re.DOTALL)
_MEMBER = re.compile(r'((?:\s*//.*\n)*)\s*(\w+)\s+(\S+)\s+`json:"(\w+)[^"]*" tf:"([\w-]+)')
_LINK = re.compile(r"v1\.(Namespaced)?(Reference|Selector)$")
_PRIMITIVES = {"string": "string", "float64": "number", "int64": "number", "bool": "bool"}
_SECRETS = {"SecretKeySelector": "key", "SecretReference": "secret"}
_EXPORTS = {
    "": "name",
    "ARNExtractor": "arn",
    "ExternalNameIfClusterActive": "name",
    "ExtractAccountContainerEndpoint": "container_endpoint",
    "ExtractResourceID": "id",
    "ExtractResourceLocation": "location",
    "FunctionInvokeARN": "invoke_arn",
    "IntegrationIDPrefixed": "integrations/{id}",
    "TerraformID": "id",
}


@dataclass
class Field:
    attribute: str
    """Empty if the field is upjet's own."""
    type: str
    """A primitive, `object`, or for a reference to a Secret, `key` or `secret`."""
    collections: list[str]
    """What it is wrapped in, outermost first: `list` or `map`."""
    fields: dict[str, "Field"] = field(default_factory=dict)
    refers: dict[str, str] | None = None


@dataclass
class Kind:
    service: str
    name: str
    resource_type: str
    parameters: dict[str, Field]
    status: dict[str, Field]
    versions: dict[str, dict[str, Field]]
    """The parameters of each cluster-scoped version, newest first."""
    sensitive: list[str]
    """The dotted paths of the attributes that upjet takes for secrets. It knows of more than the provider does."""

    @property
    def key(self) -> str:
        return _key(self.name, self.service)


def read_kinds(root: Path) -> list[Kind]:
    versions = defaultdict(dict)
    for package in sorted(root.glob("apis/cluster/*/v*"), reverse=True):
        for name in _resource_types(package):
            versions[_service(package), name][package.name] = _fields(package, f"{name}Parameters", name)
    return [
        Kind(
            _service(package),
            name,
            resource_type,
            _fields(package, f"{name}Parameters", name),
            _fields(package, f"{name}Observation", name),
            versions[_service(package), name],
            _sensitive(package, name),
        )
        for package in sorted(root.glob("apis/namespaced/*/v*"))
        for name, resource_type in _resource_types(package).items()
    ]


def configurators(root: Path) -> dict[str, str]:
    """The hand-written configuration of each resource type, as Go."""
    found = defaultdict(str)
    for file in root.glob("config/namespaced/*/*.go"):
        for resource_type, body in re.findall(
            r'AddResourceConfigurator\("(\w+)"(.*?)\n\t\}\)', file.read_text(), re.DOTALL
        ):
            found[resource_type] += body
    return found


@cache
def _resource_types(package: Path) -> dict[str, str]:
    pattern = r'func \(mg \*(\w+)\) GetTerraformResourceType\(\) string \{\s*return "(\w+)"'
    return dict(re.search(pattern, file.read_text()).groups() for file in sorted(package.glob("zz_*_terraformed.go")))


@cache
def _service(package: Path) -> str:
    """Empty for the provider's own group, such as `azure.upbound.io`."""
    source = (package / "zz_groupversion_info.go").read_text()
    return re.search(r'CRDGroup\s*= "(?:(\w+)\.)?(?:aws|azure)\.', source)[1] or ""


def _key(name: str, service: str) -> str:
    return f"{name}.{service}" if service else name


def _sensitive(package: Path, kind: str) -> list[str]:
    source = (package / f"zz_{kind.lower()}_terraformed.go").read_text()
    mapping = re.search(r"GetConnectionDetailsMapping\(\) map\[string\]string \{\s*return (.*)", source)[1]
    return [path.replace("[*]", "") for path in re.findall(r'"([^"]+)":', mapping)]


@cache
def _structs(package: Path) -> dict[str, str]:
    return {name: body for file in package.glob("zz_*_types.go") for name, body in _STRUCT.findall(file.read_text())}


def _fields(package: Path, struct: str, kind: str = "") -> dict[str, Field]:
    if kind:  # Where a kind's usual type name is taken, upjet numbers it.
        half = "Spec" if struct.endswith("Parameters") else "Status"
        struct = re.search(r"(?:For|At)Provider\s+(\w+)", _structs(package)[f"{kind}{half}"])[1]
    members = _MEMBER.findall(_structs(package)[struct])
    json_names = {go_name: name for _, go_name, _, name, _ in members}
    fields = {}
    for comment, go_name, go_type, name, attribute in members:
        if not _LINK.search(go_type):
            fields[name] = item = _field(package, go_type, attribute.strip("-"))
            if target := _marker(comment, "type"):
                suffix = "Refs" if item.collections else "Ref"
                ref = json_names[_marker(comment, "refFieldName") or f"{go_name}{suffix}"]
                selector = json_names[_marker(comment, "selectorFieldName") or f"{go_name}Selector"]
                item.refers = {"target": _target(package, target), "export": _export(comment)}
                item.refers |= {"ref": ref, "selector": selector}
    return fields


def _field(package: Path, go_type: str, attribute: str) -> Field:
    collections = ["list" if token == "[]" else "map" for token in re.findall(r"\[\]|map\[string\]", go_type)]
    inner = re.search(r"\w+$", go_type)[0]
    if named := _PRIMITIVES.get(inner) or _SECRETS.get(inner.removeprefix("Local")):
        return Field(attribute, named, collections)
    return Field(attribute, "object", collections, _fields(package, inner))


def _marker(comment: str, name: str) -> str:
    found = re.search(rf"\+crossplane:generate:reference:{name}=(.*)", comment)
    return found[1].strip() if found else ""


def _target(package: Path, go_type: str) -> str:
    path, _, name = go_type.rpartition(".")
    home = package.parents[1].joinpath(*path.split("/")[-2:]) if path else package
    return _key(name, _service(home))


def _export(comment: str) -> str:
    """`name` is the external name, so an attribute of that name is written as a template."""
    extractor = _marker(comment, "extractor")
    if attribute := re.search(r'ExtractParamPath\("(\w+)"', extractor):
        return "{name}" if attribute[1] == "name" else attribute[1]
    return _EXPORTS[re.search(r"(\w*)(\(\))?$", extractor)[1]]
