"""The connection details that Crossplane's provider adds to the sensitive attributes."""

import re

from sailplane.kinds.terraform.driver import text_of
from sailplane.manifests.values import Values, leaves


def _same(*names: str) -> dict[str, str]:
    return {name: name for name in names}


def _endpoints(name: str) -> dict[str, str]:
    return {f"{name}_{{}}_{part}": f"{name}.*.{part}" for part in ("address", "port")}


# Each key, with the path of its attribute. A `*` in the path is an index, which fills a `{}` in the key.
_DETAILS = {
    "aws_acmpca_certificate": _same("certificate", "certificate_chain"),
    "aws_acmpca_certificate_authority": _same("certificate", "certificate_chain", "certificate_signing_request"),
    "aws_db_instance": _same("address", "endpoint", "password", "port", "username") | {"host": "address"},
    "aws_docdb_cluster": _same("arn", "endpoint") | {"password": "master_password"},
    "aws_elasticache_cluster": _same("cluster_address", "port"),
    "aws_elasticache_replication_group": _same(
        "configuration_endpoint_address", "port", "primary_endpoint_address", "reader_endpoint_address"
    ),
    "aws_elasticache_serverless_cache": _endpoints("endpoint") | _endpoints("reader_endpoint"),
    "aws_iam_access_key": {"username": "id", "password": "secret"},
    "aws_memorydb_cluster": _endpoints("cluster_endpoint")
    | {f"shard_node_{{}}_{{}}_endpoint_{part}": f"shards.*.nodes.*.endpoint.0.{part}" for part in ("address", "port")},
    "aws_mq_broker": {
        "instance_{}_console_url": "instances.*.console_url",
        "instance_{}_endpoint_{}": "instances.*.endpoints.*",
        "instance_{}_ip_address": "instances.*.ip_address",
    },
    "aws_opensearch_domain": _same("endpoint"),
    "aws_rds_cluster": _same("endpoint", "master_username", "port", "reader_endpoint"),
    "aws_rds_global_cluster": _same("endpoint"),
    "aws_s3_bucket": _same("arn", "id", "region"),
    "aws_sns_topic": _same("arn"),
    "aws_sqs_queue": _same("url"),
}


def extra_details(resource_type: str, attributes: Values) -> dict[str, str]:
    details = {}
    for key, wanted in _DETAILS.get(resource_type, {}).items():
        pattern, first = re.escape(wanted).replace(r"\*", r"(\d+)"), wanted.partition(".")[0]
        start = 1 if key.startswith("shard_node") else 0  # Those alone count from one.
        for path, value in leaves(attributes.get(first), (first,)):
            if match := re.fullmatch(pattern, ".".join(map(str, path))):
                details[key.format(*(int(index) + start for index in match.groups()))] = text_of(value)
    return details
