"""Reads upstream's examples, and completes each with what it refers to in other files."""

import copy
import hashlib
import json
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import yaml

from sailplane.engine.api.driver import ManagedKind
from sailplane.kinds import CATALOG
from sailplane.kinds.aws.terraform import ARCHIVE
from sailplane.manifests.blocks import fields_of
from sailplane.manifests.loading import load_file
from sailplane.manifests.markers import Refers

ACCOUNT_PLACEHOLDER = "${data.aws_account_id}"
_RANDOM = re.compile(re.escape("${Rand.RFC1123Subdomain}"))
_OWNED_BY_AWS = re.compile("arn:aws:iam::aws:|alias/aws/|^default")
_PLACEHOLDERS = {
    "${aws_account_id}": ACCOUNT_PLACEHOLDER,
    "${data.aws_caller_identity.current.account_id}": ACCOUNT_PLACEHOLDER,
    "${data.aws_peer_account_id}": ACCOUNT_PLACEHOLDER,
    "${data.aws_ami.ubuntu.id}": "ami-12c6146b",
    "${data.aws_region}": "us-west-1",
}
# upjet's API groups whose services moto has.
EMULATED = frozenset(
    """
    account acm acmpca amp apigateway apigatewayv2 appautoscaling appconfig appmesh appsync athena autoscaling backup
    batch bedrock bedrockagent bedrockagentcore budgets ce cloudformation cloudfront cloudtrail cloudwatch
    cloudwatchevents cloudwatchlogs codebuild codecommit codepipeline cognitoidentity cognitoidp configservice connect
    datapipeline datasync dax deploy directconnect dms docdb ds dsql dynamodb ec2 ecr ecs efs eks elasticache
    elasticbeanstalk elasticsearch elb elbv2 emr emrcontainers emrserverless firehose fis fsx glacier glue guardduty iam
    identitystore inspector2 iot ivs kafka kinesis kinesisanalyticsv2 kinesisvideo kms lakeformation lambda
    macie2 medialive mediapackage mediastore memorydb mq neptune networkfirewall networkmanager opensearch
    opensearchserverless organizations osis pinpoint pipes quicksight ram rds redshift resourcegroups route53
    route53resolver s3 s3control s3vectors sagemaker scheduler secretsmanager securityhub servicecatalog
    servicediscovery servicequotas ses sesv2 sfn signer sns sqs ssm ssoadmin swf timestreaminfluxdb timestreamwrite
    transcribe transfer vpclattice wafv2 workspaces xray
    """.split()  # noqa: SIM905
)


class _Loader(yaml.CSafeLoader):
    """To Kubernetes a time is text."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_scalar)


def kind_of(document):
    return short_kind(f"{document['kind']}.{document['apiVersion']}")


def short_kind(kind_and_group):
    """As in the catalog: `Kind.service`, or `Kind` in the provider's own group."""
    return ".".join(kind_and_group.split(".")[:2]).removesuffix(".azure")


@dataclass
class Example:
    name: str
    documents: list

    @classmethod
    def read(cls, text, name, prefix):
        text = _RANDOM.sub(lambda at: f"{prefix}{hashlib.sha256(f'{name}{at.start()}'.encode()).hexdigest()[:8]}", text)
        documents = json.loads(json.dumps(list(yaml.load_all(text, _Loader)), default=str))
        # A Usage only orders the deletions of upstream's tests.
        documents = [
            each
            for each in documents
            if isinstance(each, dict) and each.get("kind") not in (None, "Usage", "ClusterUsage")
        ]
        for document in documents:
            (document.get("spec") or {}).pop("providerConfigRef", None)
        return cls(name, documents)

    @cached_property
    def subject(self):
        """The kind that it is an example of: the one that the file is named after."""
        service, stem = self.name.partition("/")[0], re.sub("[^a-z0-9]", "", Path(self.name).stem)
        kinds = [kind_of(each) for each in self.documents if "upbound.io" in each["apiVersion"]]

        def fit(kind):
            name, _, group = kind.lower().partition(".")
            return group == service, len(name) if stem.startswith(name) else 0

        return max(kinds, key=fit, default="")

    @property
    def is_namespaced(self):
        return any(".m.upbound.io" in each["apiVersion"] for each in self.documents)


class Checkout:
    """Of provider-upjet-aws. Azure's is a subclass."""

    archive, random_prefix, runs_oldest = ARCHIVE, "op-", True

    def __init__(self, root):
        folder = Path(root, "examples")
        paths = {path.relative_to(folder).as_posix(): path for path in sorted(folder.glob("*/**/*.yaml"))}
        self._all = [
            Example.read(self._filled_in(path.read_text("utf-8")), name, self.random_prefix)
            for name, path in paths.items()
            if self._is_emulated(name.partition("/")[0])
        ]
        self._declared = defaultdict(list)
        for example in self._all:
            for document in example.documents:
                self._declared[kind_of(document), example.is_namespaced].append((example, document))

    def examples(self, rejected):
        """One form of each, namespaced if it is not `rejected`, and also the oldest if that wraps blocks in lists."""
        forms = defaultdict(list)
        for example in self._all:
            if example.subject in self.archive.index:
                forms[example.name.partition("/")[0], Path(example.name).name].append(example)
        for examples in forms.values():
            newest = max(examples, key=lambda each: (each.name not in rejected, each.is_namespaced, each.name))
            yield newest
            if self.runs_oldest:
                yield from [example for example in examples if example is not newest and self._wraps(example)][:1]

    def completed(self, example):
        """With a resource for each Ref and Selector that has none, and in place of each literal id that names none."""
        documents = copy.deepcopy(example.documents)
        for document in documents:  # It grows meanwhile.
            for kind, link in links_of(document, {kind_of(each) for each in documents}):
                if len(documents) < 40 and not any(_is_meant(other, kind, link) for other in documents):
                    documents += self._borrowed(example, document, kind, link, documents)
        return Example(example.name, documents)

    def _is_emulated(self, service):
        return service in EMULATED

    def _filled_in(self, text):
        for placeholder, value in _PLACEHOLDERS.items():
            text = text.replace(placeholder, value)
        return text

    def _wraps(self, example):
        version = next(each for each in example.documents if kind_of(each) == example.subject)["apiVersion"]
        return not example.is_namespaced and self.archive.index[example.subject].get(version.partition("/")[2])

    def _borrowed(self, example, user, kind, link, present):
        def fit(pair):
            source, document = pair
            is_meant, is_near = _is_meant(document, kind, link), source.name.partition("/")[0] == service
            return is_meant and is_near, is_meant, source.subject == kind, -len(source.documents)

        service = example.name.partition("/")[0]
        ranked = [each for _, each in sorted(self._declared[kind, example.is_namespaced], key=fit, reverse=True)]
        if kind == "Secret.v1":
            ranked = [each for each in ranked if _is_meant(each, kind, link)]
        best = copy.deepcopy(next(filter(_is_valid, ranked), None))
        if best is None:
            return []
        metadata = best["metadata"]
        if any((kind_of(each), each["metadata"].get("name")) == (kind, metadata["name"]) for each in present):
            metadata["name"] += f"-{len(present)}"
        metadata["name"] = link.get("name", metadata["name"])
        metadata["labels"] = (metadata.get("labels") or {}) | (link.get("matchLabels") or {})
        if "namespace" in user["metadata"] and "namespace" in metadata:
            metadata["namespace"] = user["metadata"]["namespace"]
        if "region" in _parameters(best) and "region" in _parameters(user):
            _parameters(best)["region"] = _parameters(user)["region"]
        return [best]


def _is_valid(document):
    text = json.dumps(document).replace(ACCOUNT_PLACEHOLDER, "0" * 12)
    return not load_file(text.encode(), "example.json", CATALOG).errors


def _parameters(document):
    return document.get("spec", {}).get("forProvider") or {}


def _is_meant(document, kind, link):
    metadata = document["metadata"]
    if kind_of(document) != kind:
        return False
    if "name" in link:
        return metadata.get("name") == link["name"]
    return (link.get("matchLabels") or {}).items() <= (metadata.get("labels") or {}).items()


def links_of(document, declared):
    """Each Ref, Selector and reference to a Secret, with the kind that it is to.

    A literal id of a kind that is not `declared` becomes a Selector.
    """
    kind = CATALOG.find(document["apiVersion"], document["kind"])
    return list(_links_in(kind.parameters, _parameters(document), declared)) if isinstance(kind, ManagedKind) else []


def _links_in(block, values, declared):
    names = {item.attribute: item.name for item in fields_of(block)}
    for item in fields_of(block):
        if links := [names[attribute] for attribute in item.link_attributes if attribute in names]:
            target, literal = short_kind(item.marker(Refers).target), values.get(item.name)
            if literal and target not in declared and not _OWNED_BY_AWS.search(str(literal)):
                del values[item.name]
                if values.keys().isdisjoint(links):
                    values[links[-1]] = {"matchLabels": {"borrowed": "true"}}
            yield from ((target, link) for name in links for link in _entries(values.get(name)))
        for entry in _entries(values.get(item.name)) if item.block else ():
            is_secret = item.name.endswith("SecretRef")
            yield from [("Secret.v1", entry)] if is_secret else _links_in(item.block, entry, declared)


def _entries(value):
    return [entry for entry in (value if isinstance(value, list) else [value]) if isinstance(entry, dict)]
