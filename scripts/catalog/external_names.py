"""Reads how each resource type is identified, from an upjet provider's `config/externalname.go`."""

import re
from pathlib import Path

_ARN = "arn:{{partition}}:{}:{}:{{account}}:{}"
_SETUP = {"account_id": "account", "partition": "partition", "region": "region", "subscription_id": "account"}


def read_identifiers(root: Path) -> dict[str, dict | None]:
    """The fields of each type's `Identifier`. None for one that has a function of its own there."""
    source = re.sub(r"(?m)^\s*//.*$", "", (root / "config/externalname.go").read_text())
    entries = re.findall(r'(?m)^\t"(\w+)":\s+(?:config\.)?(\w+)(.*)$', source)
    return {resource_type: _identifier(function, rest) for resource_type, function, rest in entries}


def _identifier(function: str, rest: str) -> dict | None:
    rest = re.sub(r'(full|regionless)ARNTemplate\("([^"]*)", "([^"]*)"\)', _arn, rest)
    match function, re.findall(r'"([^"]*)"', rest):
        case "IdentifierFromProvider" | "identifierFromProviderWithDefaultStub", _:
            return {}
        case "NameAsIdentifier" | "frameworkNameAsIdentifier", _:
            return {"attribute": "name"}
        case "ParameterAsIdentifier", [attribute]:
            return {"attribute": attribute}
        case "TemplatedStringAsIdentifier", [attribute, template]:
            return {"attribute": attribute, "template": _template(template)}
        case "TemplatedStringAsIdentifierWithNoName" | "TemplatedStringAsProviderDefinedIdentifier", [template]:
            return {"template": _template(template)}
        case "FormattedIdentifierFromProvider", [separator, *attributes]:
            return {"template": _joined(separator, attributes)}
        case "apiGatewayFormattedIdentifier", [_, *attributes]:
            return {"template": _joined("/", attributes)}
        case "FormattedIdentifierUserDefinedNameLast", [attribute, separator, *attributes]:
            return {"attribute": attribute, "template": _joined(separator, [*attributes, "external_name"])}
        case "FrameworkResourceWithComputedIdentifier" | "s3vectorsComputedARNIdentifier", [attribute, _]:
            return {"assigned": attribute}
    return None


def _arn(call: re.Match) -> str:
    return f'"{_ARN.format(call[2], "{region}" if call[1] == "full" else "", call[3])}"'


def _joined(separator: str, attributes: list[str]) -> str:
    return separator.join(f"{{{attribute}}}" for attribute in attributes)


def _template(go_template: str) -> str:
    def placeholder(action: re.Match) -> str:
        text = re.sub(r"\(index (\S+) 0\)", r"\1", action[1]).split()[0]
        if text.startswith(".setup."):
            return f"{{{_SETUP[text.rpartition('.')[2]]}}}"
        return f"{{{text.removeprefix('.parameters').removeprefix('.')}}}"

    return re.sub(r"\{\{(.*?)\}\}", placeholder, go_template)
