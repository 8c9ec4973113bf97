"""Policy documents: one spelling to compare them by, and the grammar that IAM insists on."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from sailplane.manifests.values import Values

MAX_MANAGED_CHARACTERS = 6144
MAX_INLINE_CHARACTERS = 10240
"""For all of a role's inline policies together."""
CURRENT_VERSION = "2012-10-17"
FIRST_VERSION = "2008-10-17"

_ACTIONS = ("Action", "NotAction")
_RESOURCES = ("Resource", "NotResource")
_PRINCIPALS = ("Principal", "NotPrincipal")
_STATEMENT_ELEMENTS = {"Sid", "Effect", "Condition", *_ACTIONS, *_RESOURCES, *_PRINCIPALS}
_PRINCIPAL_TYPES = {"AWS", "Service", "Federated"}


def document_text(document: str | Values) -> str:
    """The SDK parses the documents in IAM's replies, while requests take text."""
    return document if isinstance(document, str) else json.dumps(document)


def canonical_document(text: str) -> str:
    """IAM rewrites trust policies: it reorders lists, unwraps single values, and turns account ids into ARNs."""
    try:
        document = json.loads(text)
        statements = {json.dumps(_canonical_statement(each), sort_keys=True) for each in _listed(document["Statement"])}
        return json.dumps({"Version": FIRST_VERSION} | document | {"Statement": sorted(statements)}, sort_keys=True)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        # A manifest that only observes may hold anything here.
        return text


def _canonical_statement(statement: Values) -> Values:
    canonical = {name: _value_sets(value) for name, value in statement.items() if value not in ("", {})}
    for name in canonical.keys() & _PRINCIPALS:
        principals = {"AWS": ["*"]} if canonical[name] == ["*"] else canonical[name]
        accounts = {re.sub(r"^arn:[a-z-]+:iam::(\d{12}):root$", r"\1", each) for each in principals.get("AWS", ())}
        canonical[name] = principals | {"AWS": sorted(accounts)}
    return canonical


def _value_sets(value: Any) -> Any:
    """Every value as a sorted list of strings: in a condition, true and "true" are the same."""
    if isinstance(value, dict):
        return {name: _value_sets(inner) for name, inner in value.items()}
    return sorted({each if isinstance(each, str) else json.dumps(each) for each in _listed(value)})


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def trust_policy_errors(text: str) -> Iterator[str]:
    return _document_errors(text, (CURRENT_VERSION, FIRST_VERSION, None), _trust_errors)


def managed_policy_errors(text: str) -> Iterator[str]:
    yield from _document_errors(text, (CURRENT_VERSION,), _permission_errors)
    yield from size_errors(text, MAX_MANAGED_CHARACTERS)


def inline_policy_errors(text: str) -> Iterator[str]:
    return _document_errors(text, (CURRENT_VERSION, FIRST_VERSION, None), _permission_errors)


def document_size(text: str) -> int:
    return len("".join(text.split()))


def size_errors(text: str, limit: int) -> Iterator[str]:
    if (size := document_size(text)) > limit:
        yield f"has {size} characters besides white space, and IAM takes {limit}"


def _document_errors(
    text: str, versions: tuple[str | None, ...], own_errors: Callable[[Values], Iterator[str]]
) -> Iterator[str]:
    if foreign := re.search(r"[^\t\n\r\x20-\xff]", text):
        yield f"holds the character U+{ord(foreign[0]):04X}, and IAM takes only Latin-1"
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        yield f"is not JSON: {error}"
        return
    if not isinstance(document, dict):
        yield "must be a JSON object with a Statement"
        return
    if "Statement" not in document:
        yield "has no Statement" + (f", only {', '.join(document)}" if document else "")
        return
    if not document["Statement"]:
        yield "has an empty Statement, and IAM needs at least one"
        return
    yield from (f"has the unknown element {name}" for name in sorted(document.keys() - {"Version", "Id", "Statement"}))
    if document.get("Version") not in versions:
        yield f'needs "Version": "{CURRENT_VERSION}"'

    sids = []
    for number, statement in enumerate(_listed(document["Statement"]), 1):
        if not isinstance(statement, dict):
            yield f"statement {number} must be a JSON object"
            continue
        yield from (f"statement {number} {error}" for error in (*_statement_errors(statement), *own_errors(statement)))
        if (sid := statement.get("Sid")) and sid in sids:
            yield f"statement {number} repeats the Sid {sid}"
        sids.append(sid)


def _statement_errors(statement: Values) -> Iterator[str]:
    yield from (f"has the unknown element {name}" for name in sorted(statement.keys() - _STATEMENT_ELEMENTS))
    if statement.get("Effect") not in ("Allow", "Deny"):
        yield 'needs an Effect of "Allow" or "Deny"'
    if not re.fullmatch(r"[A-Za-z0-9]*", str(statement.get("Sid", ""))):
        yield "has a Sid with more than letters and digits"
    yield from _choice_errors(statement, _ACTIONS, r"\*|[^:\s]+:[^:]+", '"*" or service:action')
    conditions = statement.get("Condition", {})
    if not isinstance(conditions, dict) or not all(isinstance(tests, dict) for tests in conditions.values()):
        yield "needs a Condition of the form {operator: {key: value}}"


def _trust_errors(statement: Values) -> Iterator[str]:
    for name in sorted(statement.keys() & {*_RESOURCES, "NotPrincipal"}):
        yield f"cannot have {name} in a trust policy"
    principal = statement.get("Principal")
    if principal == {}:
        yield "has an empty Principal"
    elif not (isinstance(principal, dict) and principal.keys() <= _PRINCIPAL_TYPES):
        yield "needs a Principal that is an object with AWS, Service or Federated"


def _permission_errors(statement: Values) -> Iterator[str]:
    yield from (f"cannot have {name} in a permissions policy" for name in sorted(statement.keys() & _PRINCIPALS))
    yield from _choice_errors(statement, _RESOURCES, r"\*|arn:.*", '"*" or an ARN')


def _choice_errors(statement: Values, names: tuple[str, str], pattern: str, expected: str) -> Iterator[str]:
    given = [name for name in names if statement.get(name)]
    if not given and (empty := [name for name in names if name in statement]):
        yield f"has an empty {empty[0]}"
    elif len(given) != 1:
        yield f"needs either {names[0]} or {names[1]}"
    for name in given:
        for value in _listed(statement[name]):
            if not (isinstance(value, str) and re.fullmatch(pattern, value)):
                yield f"has the {name} {json.dumps(value)}, which must be {expected}"
