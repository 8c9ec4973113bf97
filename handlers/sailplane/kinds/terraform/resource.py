"""One resource's conversation with its provider: refresh, plan and apply, as Terraform holds it."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

from sailplane.engine.api.changes import Change
from sailplane.engine.api.digests import digest
from sailplane.engine.api.driver import Target
from sailplane.engine.api.errors import PartlyCreated, ReconcileError, Retryable, Terminal
from sailplane.engine.plan.unknowns import has_placeholder
from sailplane.kinds.terraform.api import Diagnostic, Diagnostics, Instance, Planned, ProviderApi
from sailplane.kinds.terraform.changes import changes
from sailplane.kinds.terraform.configuration import preserving, proposed, with_secrets
from sailplane.kinds.terraform.definition import Definition
from sailplane.kinds.terraform.identifier import Identifier
from sailplane.kinds.terraform.memory import restored, stored_form
from sailplane.kinds.terraform.schema import UNKNOWN, known, leaves, same, secrets_in
from sailplane.kinds.terraform.translation import in_manifest_words, manifest_path, to_terraform
from sailplane.manifests.secret import HIDDEN
from sailplane.manifests.values import Values

# An importer that looks its resource up reports absence as an error.
_ABSENT = re.compile(r"NotFound|NoSuch|not found|couldn't find|empty result|not exist")
_REPLACEMENT = "the provider would replace the resource"


@dataclass(frozen=True)
class ResourceType:
    definition: Definition
    identifier: Identifier
    taggable: bool
    volatile: Collection[str]
    """Attributes that change by themselves."""
    let_go: Collection[str]
    """Attributes that keep their value when they are dropped from the manifest."""


class Update(NamedTuple):
    config: Values
    planned: Instance
    changes: list[Change]


class Resource:
    """Its state stands in `target.memory`. That changes only with a write, so that a sweep finds nothing to store."""

    def __init__(self, type_: ResourceType, api: ProviderApi, target: Target, context: Values) -> None:
        self._type, self._api, self.target, self.context = type_, api, target, context
        self._identifier, self._fields = type_.identifier, type_.definition.parameters
        self._schema = type_.definition.schema
        self._versions: defaultdict[str, list[Any]] = defaultdict(list)
        self._missing: list[Values] = []
        self._seen_secrets: set[str] = set()
        self._import_failure: Diagnostics | None = None

    @cached_property
    def declared(self) -> Values:
        """The manifest as Terraform attributes, secrets included."""
        attributes: Values = {}
        for name, value in self.target.desired.items():
            read = partial(self._secret, self._fields[name].attribute)
            attributes |= to_terraform(self._fields, self._schema.type, {name: value}, read)
        if "region" in self._fields:
            attributes["region"] = self.target.place.region
        if self._identifier.attribute and self.target.name:
            external_name = self._identifier.external_name(self.target.name, attributes | self.context)
            *parents, last = self._identifier.attribute.split(".")
            holder = attributes.setdefault(parents[0], [{}])[0] if parents else attributes
            holder[last] = self._identifier.prefix + external_name
        return attributes

    def refresh(self) -> Instance | None:
        memory, target = self.target.memory, self.target
        if memory.get("name", target.name) != target.name:
            memory.clear()
        is_known = target.bound and "state" in memory
        if is_known and memory.get("deleted"):
            return None  # Some resources, such as a bucket's versioning, can be read even after their deletion.
        self.require_not_the_stacks([target.name, *([] if is_known else [target.desired])])
        with self._translating(writes=False):
            prior = restored(self._api.terraform, self._schema, memory["state"]) if is_known else self._first_state()
            current = prior and self._read(prior)
        if current and not is_known:
            self._remember(current, target.name, memory.get("secrets", self._secret_versions))
        return current and self._noting_secrets(current)

    def imported(self, id_or_identity: str | Values) -> Instance | None:
        self.require_not_the_stacks(id_or_identity)
        with self._translating(writes=False):
            try:
                prior = self._import(id_or_identity)
            except Diagnostics as failure:
                if any(_ABSENT.search(error.text) for error in failure.errors):
                    return None
                raise
            return prior and self._api.terraform.read(self._schema, prior)

    def plan(self, current: Instance, declared: Values | None = None) -> Update:
        """With `declared`, only those attributes are looked at, and the manifest is not."""
        applied: Values = {}
        if declared is None:
            declared = self._configuration
            applied = to_terraform(self._fields, self._schema.type, self.target.last_applied, lambda _: None)
            applied = {name: value for name, value in applied.items() if name not in self._type.let_go}
        config, planned = self._plan(current, declared, applied)
        if replaced := {str(path[0]) for path in planned.requires_replace}:
            # A fixed attribute that was dropped is let go, and one that differs only as null from empty is the same.
            kept = {name for name in replaced if name not in declared or self._is_same(name, current, planned)}
            if kept - {"id"}:
                evened = {name: config[name] for name in kept & declared.keys()}
                current = replace(current, attributes=current.attributes | evened)
                config, planned = self._plan(current, declared, {n: v for n, v in applied.items() if n not in kept})
        return Update(config, planned.instance, self._changes(current, planned, declared))

    def create(self) -> tuple[str, Instance]:
        config, target = self._configuration, self.target
        self.validate(config)
        with self._translating(writes=False):
            planned = self._api.terraform.plan(self._schema, None, proposed(self._schema.type, config, None), config)
        if self._secret_versions:
            target.memory["secrets"] = self._secret_versions
            target.save_memory()
        try:
            created = self._api.terraform.apply(self._schema, None, planned.instance, config, target.deadline)
        except Diagnostics as failure:
            error = self._error(failure, writes=True)
            if failure.instance and (name := self._name_of(failure.instance)):
                self._remember(failure.instance, name, self._secret_versions)
                raise PartlyCreated(error.message, name) from None
            raise error from None
        if created is None or not (name := self._name_of(created)):
            raise Retryable("the provider did not say what it had created", unknown_outcome=True)
        self._remember(created, name, self._secret_versions)
        return name, created

    def update(self, current: Instance, update: Update, *, of_tags: bool = False) -> None:
        if refused := next((change for change in update.changes if change.refusal), None):
            raise Terminal(f"{refused.path} cannot change: {refused.refusal}")
        with self._translating(writes=True):
            new = self._api.terraform.apply(self._schema, current, update.planned, update.config, self.target.deadline)
        versions = self.target.memory.get("secrets", {}) if of_tags else self._secret_versions
        self._remember(new or current, self.target.name, versions)

    def delete(self, current: Instance) -> None:
        with self._translating(writes=True):
            self._api.terraform.apply(self._schema, current, None, {}, self.target.deadline)
        self.target.memory["deleted"] = True

    def problems(self, config: Values) -> list[Diagnostic]:
        try:
            self._api.terraform.validate(self._schema, _with_unknowns(config))
        except Diagnostics as failure:
            return failure.errors
        return []

    def validate(self, config: Values, only: Collection[str] | None = None) -> None:
        """With `only`, errors about other attributes are ignored."""
        errors = [e for e in self.problems(config) if only is None or (e.path and e.path[0] in only)]
        if errors:
            raise Terminal(self._message(errors))

    def defaults(self, config: Values) -> Values:
        """The configuration, and what the provider would fill in. Only the former if it cannot plan that."""
        with suppress(Diagnostics):
            return dict(known(self._plan(None, config, {})[1].instance.attributes))
        return config

    def check(self) -> None:
        """Validates a manifest that a plan would create. A Secret that it lacks may be created by then."""
        self.require_not_the_stacks([self.target.name, self.target.desired])
        declared = self.declared
        self.validate(declared, only=declared if self._missing else None)

    @cached_property
    def _configuration(self) -> Values:
        declared = self.declared
        if self._missing:
            reference = self._missing[0]
            what = f"the key {reference['key']} of " if "key" in reference else ""
            raise Retryable(f"{what}Secret/{reference['name']} does not exist")
        self.require_not_the_stacks([self.target.name, self.target.desired])
        return declared | ({"tags": declared.get("tags", {}) | self.target.owner_tags} if self._type.taggable else {})

    def _secret(self, attribute: str, reference: Values) -> str | None:
        value = self.target.secret(reference)
        if value is None:
            self._missing.append(reference)
            return None
        self._versions[attribute].append([reference, value.version])
        return value.text

    @cached_property
    def _secret_versions(self) -> dict[str, str]:
        """For each top-level attribute with secrets. The cloud hides most, so a new version counts as a change."""
        return {name: digest(self._versions[name]) for name in self.declared if name in self._versions}

    def _with_secrets(self, prior: Instance) -> Instance:
        sent = self.target.memory.get("secrets", self._secret_versions)
        unchanged = {name: self.declared[name] for name, now in self._secret_versions.items() if sent.get(name) == now}
        attributes = with_secrets(self._schema.type, prior.attributes, unchanged)
        # What only the reply to a create shows, such as an access key's secret, survives in the connection secret.
        if once := [name for name, each in self._schema.type.attributes.items() if each.sensitive and each.computed]:
            published = self.target.published()
            attributes = {n: published[f"attribute.{n}"] for n in once if f"attribute.{n}" in published} | attributes
        return replace(prior, attributes=attributes)

    def _read(self, prior: Instance) -> Instance | None:
        """If a name is all that is known, and it is not enough, the importer's error says what is."""
        read = partial(self._api.terraform.read, self._schema, self._with_secrets(prior))
        if self._import_failure is None or self.target.desired or self._identifier.attributes:
            return read()
        with suppress(Diagnostics):
            if current := read():
                return current
        if any(_ABSENT.search(error.text) for error in self._import_failure.errors):
            return None
        raise self._import_failure

    def _first_state(self) -> Instance | None:
        """Like upjet, it takes the manifest for the state, so what the cloud never shows counts as matching."""
        attributes, name = self._schema.type.attributes, self.target.name
        declared = {key: value for key, value in self.declared.items() if not has_placeholder(value)}
        texts = {key for key, each in attributes.items() if each.type.name == "string"}
        declared = {key: part for key, part in self._identifier.attributes_in(name).items() if key in texts} | declared
        resource_id = self._identifier.id(name, self.context)
        is_whole = all(key in declared or not each.required for key, each in attributes.items())
        if not (is_whole and self.target.desired):
            try:
                imported = self._import(resource_id)
            except Diagnostics as failure:  # Not every type can be imported, or by this id.
                self._import_failure = failure
            else:
                return imported and replace(imported, attributes=self.defaults(declared) | imported.attributes)
        if self._identifier.has_short_id:
            resource_id = self._identifier.external_name(name, declared | self.context)
        named = {
            key: value for key, value in (("id", resource_id), (self._identifier.assigned, name)) if key in attributes
        }
        public = stored_form(self._schema, Instance(self.defaults(declared)), ())["attributes"]
        return Instance(public | named)

    def _import(self, id_or_identity: str | Values) -> Instance | None:
        if "region" not in self._fields or not isinstance(id_or_identity, str):
            return self._api.terraform.import_state(self._schema, id_or_identity)
        region = self.target.place.region
        imported = self._api.terraform.import_state(self._schema, f"{id_or_identity}@{region}")
        if imported is None:
            return None
        # Some importers take the suffix for a part of the id.
        plain = {n: v.removesuffix(f"@{region}") if isinstance(v, str) else v for n, v in imported.attributes.items()}
        return Instance(plain | {"region": region}, imported.private)

    def _plan(self, current: Instance | None, declared: Values, applied: Values) -> tuple[Values, Planned]:
        prior = current.attributes if current else {}
        config = _with_unknowns(preserving(self._schema.type, declared, applied, prior))
        if current is None:
            return config, self._api.terraform.plan(
                self._schema, None, proposed(self._schema.type, config, None), config
            )
        with self._translating(writes=False):
            return config, self._api.terraform.plan(
                self._schema, current, proposed(self._schema.type, config, prior), config
            )

    def _is_same(self, name: str, current: Instance, planned: Planned) -> bool:
        type_ = self._schema.type.attributes[name].type
        is_equal = same(type_, current.attributes.get(name), planned.instance.attributes.get(name))
        return is_equal and not has_placeholder(self.declared.get(name))

    def _changes(self, current: Instance, planned: Planned, declared: Values) -> list[Change]:
        after = planned.instance.attributes | {n: value for n, value in declared.items() if has_placeholder(value)}
        owner_tags = {f"spec.forProvider.tags.{key}" for key in self.target.owner_tags}
        found = changes(self._fields, self._schema.type, "spec.forProvider", current.attributes, after, declared)
        fixed = {manifest_path(self._fields, path) for path in planned.requires_replace if path != ("id",)}
        result = [
            replace(change, refusal=_REPLACEMENT) if any(_overlap(change.path, path) for path in fixed) else change
            for change in found
            if change.path not in owner_tags
        ]
        if planned.requires_replace and not any(change.refusal for change in result):
            result.append(Change(min(fixed, default="spec.forProvider"), None, None, refusal=_REPLACEMENT))
        return result

    def _name_of(self, instance: Instance) -> str:
        return self.target.name or self._identifier.name_in(instance.attributes, self.context)

    def _remember(self, instance: Instance, name: str, secret_versions: Values) -> None:
        state = stored_form(self._schema, replace(instance, attributes=known(instance.attributes)), self._type.volatile)
        self.target.memory.clear()
        self.target.memory.update(name=name, state=state, secrets=secret_versions)

    def require_not_the_stacks(self, values: Any) -> None:
        if own := self._api.stack_resource_in("\n".join(str(leaf) for _, leaf in leaves([values]))):
            raise Terminal(f"it names {own}, which is a part of Sailplane's own stack")

    def _noting_secrets(self, instance: Instance) -> Instance:
        self._seen_secrets |= {str(text) for _, text in secrets_in(self._schema.type, instance.attributes)}
        return instance

    @contextmanager
    def _translating(self, *, writes: bool) -> Iterator[None]:
        try:
            yield
        except Diagnostics as failure:
            raise self._error(failure, writes=writes) from None

    def _error(self, failure: Diagnostics, *, writes: bool) -> ReconcileError:
        self._noting_secrets(failure.instance or Instance({}))
        return self._api.terraform.classified(self._message(failure.errors), writes=writes)

    def _message(self, errors: list[Diagnostic]) -> str:
        self._noting_secrets(Instance(self.declared))
        forms = {form for text in self._seen_secrets for form in (text, json.dumps(text, ensure_ascii=False)[1:-1])}
        messages = []
        for text, path in errors:
            where = manifest_path(self._fields, path) if path else ""
            for form in sorted(forms, key=len, reverse=True):
                text = text.replace(form, HIDDEN)
            # A validator may quote only a part of the value.
            text = "the provider refuses this value" if "SecretRef" in where else in_manifest_words(self._fields, text)
            messages.append(f"{where}: {text}" if where else text)
        return "; ".join(dict.fromkeys(messages))


def _overlap(one: str, other: str) -> bool:
    shorter, longer = sorted((one, other), key=len)
    return longer == shorter or longer.startswith((f"{shorter}.", f"{shorter}["))


def _with_unknowns(value: Any) -> Any:
    """A plan of Sailplane's own has placeholders for what other resources will export."""
    if isinstance(value, dict):
        return {name: _with_unknowns(entry) for name, entry in value.items()}
    if isinstance(value, list):
        return list(map(_with_unknowns, value))
    return UNKNOWN if isinstance(value, str) and has_placeholder(value) else value
