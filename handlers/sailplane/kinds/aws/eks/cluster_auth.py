"""ClusterAuth: a kubeconfig for an EKS cluster, in the connection details. It has nothing in the cloud."""

import re
import time
from base64 import b64decode, urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any, Protocol

import yaml
from pydantic import Field

from sailplane.engine.api.driver import Driver, Observation, Phase, Place, Target
from sailplane.engine.api.errors import Retryable, tolerating
from sailplane.engine.api.times import timestamp
from sailplane.kinds.aws.api import AwsApi
from sailplane.kinds.aws.regions import InRegion
from sailplane.kinds.upbound.spellings import upbound_kinds
from sailplane.manifests.blocks import Block
from sailplane.manifests.markers import DriverOption, Refers
from sailplane.manifests.values import Values

# Secrets Manager runs out of versions if a secret is written more often, and EKS takes no token that is older.
_RENEWAL_SECONDS = 600
_TOKEN_SECONDS = 900
_TOKEN_PREFIX = "k8s-aws-v1."


class SigningApi(AwsApi, Protocol):
    def presigned_identity(self, headers: Mapping[str, str], seconds: int) -> str:
        """A URL of STS's GetCallerIdentity, with which whoever has it can prove to be this identity."""


class AuthParameters(InRegion):
    cluster_name: Annotated[str, Field(min_length=1), Refers("Cluster.eks")]
    refresh_period: Annotated[
        str | None, Field(pattern=r"^([0-9.]+(h|m|s|ms))+$", examples=["10m0s"]), DriverOption()
    ] = None
    """It has no effect: the token lasts 15 minutes, and is renewed after 10."""


class AuthStatus(Block):
    last_refresh_time: str | None = None


class AuthDriver(Driver[SigningApi]):
    cloud = "aws"
    resource_type = "eks:cluster-auth"
    taggable = False
    has_parts = False
    reads_singly = True
    # Any number of them may be for one cluster, so each gets a random name to take its lock by.
    named_by_cloud = True
    takes_token = True
    volatile = frozenset({"lastRefreshTime"})

    def choose_name(self, annotated: str | None, default: str, desired: Values, place: Place) -> None:
        return None

    def external_name(self, target: Target) -> str:
        return target.name and str(target.desired.get("ClusterName", target.name))

    def observe(self, api: SigningApi, targets: Sequence[Target]) -> Mapping[str, Observation]:
        return {target.name: _observation(api, target) for target in targets if not target.memory.get("deleted")}

    def create(self, api: SigningApi, target: Target, token: str) -> str:
        return token

    def update(self, api: SigningApi, target: Target, observed: Observation, changed: Values) -> None:
        raise AssertionError("it shows what is declared, so nothing differs")

    def delete(self, api: SigningApi, target: Target, observed: Observation) -> None:
        target.memory["deleted"] = True


def _observation(api: SigningApi, target: Target) -> Observation:
    name, cluster = target.desired.get("ClusterName"), dict[str, Any]()
    with tolerating("ResourceNotFoundException"):
        cluster = api.call("eks", "describe_cluster", name=name)["cluster"] if name else {}
    observed = Observation(dict(target.desired))
    if not (cluster.get("endpoint") and cluster.get("certificateAuthority", {}).get("data")):
        observed.phase = Phase.PENDING
        observed.reason = f"the cluster {name} {'has no endpoint yet' if cluster else 'does not exist'}"
        observed.details_error = Retryable(observed.reason)
    elif target.publishes:
        token = _current_token(cluster, target) or _new_token(api, cluster["name"])
        observed.fields["LastRefreshTime"] = timestamp(_signed_at(token))
        observed.renew_in = max(_signed_at(token) + _RENEWAL_SECONDS - time.time(), 1)
        observed.connection_details = {
            "clusterCA": b64decode(cluster["certificateAuthority"]["data"]).decode(errors="replace"),
            "endpoint": cluster["endpoint"],
            "kubeconfig": _kubeconfig(cluster, token),
        }
    return observed


def _current_token(cluster: Values, target: Target) -> str | None:
    """The one that was published, so that a read between two renewals writes nothing."""
    published = str(target.published().get("kubeconfig"))
    found = re.search(rf"{re.escape(_TOKEN_PREFIX)}[\w-]+", published)
    is_ours = found and published == _kubeconfig(cluster, found[0])
    return found[0] if found and is_ours and time.time() < _signed_at(found[0]) + _RENEWAL_SECONDS else None


def _new_token(api: SigningApi, cluster: str) -> str:
    url = api.presigned_identity({"x-k8s-aws-id": cluster}, _TOKEN_SECONDS)
    return _TOKEN_PREFIX + urlsafe_b64encode(url.encode()).decode().rstrip("=")


def _signed_at(token: str) -> float:
    """Zero for a token that someone has tampered with."""
    try:
        url = urlsafe_b64decode(f"{token.removeprefix(_TOKEN_PREFIX)}==").decode()
        return datetime.fromisoformat(url.partition("X-Amz-Date=")[2].partition("&")[0]).timestamp()
    except ValueError:
        return 0


def _kubeconfig(cluster: Values, token: str) -> str:
    name = cluster["name"]
    server = {"certificate-authority-data": cluster["certificateAuthority"]["data"], "server": cluster["endpoint"]}
    return yaml.safe_dump(
        {
            "apiVersion": "v1",
            "clusters": [{"name": name, "cluster": server}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "current-context": name,
            "kind": "Config",
            "users": [{"name": name, "user": {"token": token}}],
        }
    )


KINDS = upbound_kinds("eks", "ClusterAuth", AuthParameters, AuthStatus, AuthDriver())
