"""Evaluates a role's identity policies and its permissions boundary."""

import functools
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from moto.iam.models import ManagedPolicy, Role, iam_backends

from sailplane.sandbox.aws.trust import Context, holds, listed
from sailplane.sandbox.call import Json

EXPLICIT = "with an explicit deny"


@dataclass(frozen=True)
class Need:
    """One permission that a call takes. Only a statement for every resource covers the resource `*`."""

    action: str
    resource: str = "*"
    context: Context = field(default_factory=dict, compare=False)


def refusal(role: Role, need: Need) -> str | None:
    """Why the role lacks the permission, in the words that end AWS's message."""
    layers = {"identity-based policy": [*role.policies.values(), *map(_in_force, role.managed_policies.values())]}
    if boundary := role.permissions_boundary_arn:
        layers["permissions boundary"] = [_in_force(iam_backends[role.account_id]["aws"].managed_policies[boundary])]
    need = replace(need, context={"aws:PrincipalArn": role.arn, **need.context})
    effects = {layer: _effects(documents, need) for layer, documents in layers.items()}
    for layer, found in effects.items():
        if "Deny" in found:
            return f"{EXPLICIT} in {'an' if layer.startswith('i') else 'a'} {layer}"
    lacking = next((layer for layer, found in effects.items() if not found), None)
    return lacking and f"because no {lacking} allows the {need.action} action"


def decision(need: Need, *layers: Iterable[str]) -> str:
    """In the words of IAM's simulator. Each layer's documents must allow it."""
    effects = [_effects(documents, need) for documents in layers]
    if any("Deny" in found for found in effects):
        return "explicitDeny"
    return "allowed" if all(effects) else "implicitDeny"


def _in_force(policy: ManagedPolicy) -> str:
    document = next(version.document for version in policy.versions if version.is_default)
    return document if isinstance(document, str) else json.dumps(document)


def _effects(documents: Iterable[str], need: Need) -> set[str]:
    return {
        statement["Effect"]
        for document in documents
        for statement in _statements_on(document, need.action)
        if _covers(statement, "Resource", need.resource) and holds(statement.get("Condition", {}), need.context)
    }


@functools.lru_cache(maxsize=4096)
def _statements_on(document: str, action: str) -> list[Json]:
    return [
        statement for statement in listed(json.loads(document)["Statement"]) if _covers(statement, "Action", action)
    ]


def _covers(statement: Mapping[str, Any], element: str, value: str) -> bool:
    negated = element not in statement
    patterns = tuple(listed(statement[f"Not{element}" if negated else element]))
    return bool(_wildcards(patterns, ignore_case=element == "Action").fullmatch(value)) != negated


@functools.lru_cache(maxsize=1024)
def _wildcards(patterns: tuple[str, ...], *, ignore_case: bool) -> re.Pattern[str]:
    choices = (re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".") for pattern in patterns)
    return re.compile("|".join(choices), re.DOTALL | (re.IGNORECASE if ignore_case else 0))
