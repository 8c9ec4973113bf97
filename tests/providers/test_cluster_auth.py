"""ClusterAuth, which publishes a kubeconfig and renews its token."""

import base64
import time
from urllib.parse import parse_qs, urlsplit

import pytest
import time_machine
import yaml
from moto.eks.models import eks_backends

from sailplane.engine.api.times import timestamp
from sailplane.manifests.keys import SECRET
from tests.providers.manifests import managed, publishing
from tests.providers.rig import ACCOUNT, REGION
from tests.support.builders import named_externally

LABEL = "ClusterAuth/apps/admin"
AUTHORITY = "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----\n"


def auth(name="admin", cluster="shop"):
    return publishing(managed("ClusterAuth.eks", name, clusterName=cluster, refreshPeriod="10m0s"), name)


def make_cluster(rig, name):
    rig.aws("eks").create_cluster(name=name, roleArn=f"arn:aws:iam::{ACCOUNT}:role/eks", resourcesVpcConfig={})
    # moto's is random text.
    data = base64.b64encode(AUTHORITY.encode()).decode()
    eks_backends[ACCOUNT][REGION].clusters[name].certificateAuthority = {"data": data}


@pytest.fixture
def rig(rig):
    make_cluster(rig, "shop")
    return rig


def kubeconfig(rig, secret="admin"):
    return yaml.safe_load(rig.secret(secret)["kubeconfig"])


def token(rig):
    return kubeconfig(rig)["users"][0]["user"]["token"]


def test_it_publishes_a_kubeconfig_whose_token_is_a_signed_call_to_sts(rig):
    assert rig.plan(auth())[LABEL].action == "create"
    rig.apply(auth(), seconds=300)
    rig.assert_settled(1)
    endpoint, details = rig.aws("eks").describe_cluster(name="shop")["cluster"]["endpoint"], rig.secret("admin")
    assert (details["endpoint"], details["clusterCA"]) == (endpoint, AUTHORITY)
    assert kubeconfig(rig)["clusters"][0]["cluster"]["server"] == endpoint

    prefix, version, encoded = token(rig).partition("v1.")
    query = parse_qs(urlsplit(base64.urlsafe_b64decode(f"{encoded}==").decode()).query)
    assert (prefix + version, query["Action"], query["X-Amz-Expires"]) == (
        "k8s-aws-v1.",
        ["GetCallerIdentity"],
        ["900"],
    )
    assert query["X-Amz-SignedHeaders"] == ["host;x-k8s-aws-id"]
    assert query["X-Amz-Credential"][0].startswith(rig.cloud.environment["AWS_ACCESS_KEY_ID"])
    assert encoded not in str([record.item for record in rig.records().values()]) + str(rig.events())


def test_a_timer_renews_the_token_and_nothing_else_does(rig):
    with time_machine.travel(time.time(), tick=True) as clock:
        rig.apply(auth(), seconds=5)
        first, events = token(rig), rig.events()
        clock.shift(500)
        rig.sweep(seconds=5)
        assert rig.plan(auth())[LABEL].action == "none"
        assert token(rig) == first

        clock.shift(110)
        rig.run(seconds=5)
        assert token(rig) != first
        assert rig.resource(LABEL)["status"]["atProvider"]["lastRefreshTime"] > timestamp(time.time() - 60)
        assert rig.events() == events
        rig.assert_settled(1)


def test_it_waits_for_its_cluster_follows_an_edit_and_goes_with_its_secret(rig):
    rig.apply(auth(cluster="till"), seconds=5)
    assert rig.message(LABEL, "Ready") == "the cluster till does not exist"
    make_cluster(rig, "till")
    rig.run(seconds=120)
    assert kubeconfig(rig)["current-context"] == "till"
    earlier = token(rig)

    rig.apply(auth(), seconds=60)
    assert (kubeconfig(rig)["current-context"], token(rig) == earlier) == ("shop", False)
    rig.apply()
    assert (rig.records(), rig.secret("admin")) == ({}, None)
    assert rig.aws("eks").list_clusters()["clusters"] == ["shop", "till"]


def test_several_may_be_for_one_cluster_whatever_their_external_names(rig):
    rig.apply(*(named_externally(auth(name), "auth") for name in ("admin", "ci")), seconds=60)
    rig.assert_settled(2)
    assert kubeconfig(rig, "ci")["current-context"] == "shop"


def test_a_token_that_someone_has_spoilt_is_replaced_at_the_next_renewal(rig):
    rig.apply(auth(), seconds=5)
    spoilt = rig.secret("admin")["kubeconfig"].replace(token(rig), "k8s-aws-v1.x")
    rig.secrets.write(SECRET.named("admin", "apps"), rig.secret("admin") | {"kubeconfig": spoilt})
    rig.run(seconds=700)
    assert len(token(rig)) > 100
