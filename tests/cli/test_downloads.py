"""The first use of a provider kind downloads the provider, and shows how far it is."""

import base64

import pytest

from sailplane.adapters.outbox import task_message
from sailplane.cli.prefetch import Prefetcher
from sailplane.engine.store.tasks import Task
from tests.providers.manifests import repository
from tests.support.builders import vpc


@pytest.fixture
def cache(monkeypatch, tmp_path):
    """An empty one, whose download gives the wrong bytes."""

    def download(release, file, progress):
        file.write_bytes(b"something else")
        for tenths in range(1, 11):
            progress(release.size * tenths // 10)

    monkeypatch.setattr("sailplane.adapters.terraform.binaries.download", download)
    monkeypatch.delenv("SAILPLANE_AWS_PROVIDER", raising=False)
    monkeypatch.setenv("SAILPLANE_CACHE_DIR", str(folder := tmp_path / "cache"))
    return folder


def test_a_plan_shows_the_download_and_keeps_nothing_that_fails_its_checksum(cli, cache, write):
    write("native.yaml", vpc())
    assert (cli("diff -f native.yaml", code=1).err, cache.exists()) == ("", False)

    write("shop.yaml", repository())
    write("cache/terraform-provider-aws.killed.partial/package", "half of one")
    result = cli("diff -f shop.yaml", code=2)
    announcement = "Downloading terraform-provider-aws 6.46.0 (315 MB), once."
    assert result.err.splitlines()[:5] == [announcement, "  25%", "  50%", "  75%", "  100%"]
    assert result.err.count(announcement) == 1
    assert "does not have its pinned checksum" in result.out
    assert [path.name for path in cache.iterdir()] == ["terraform-provider-aws.lock"]


def test_a_sandbox_fetches_once_and_only_for_a_provider_kind(monkeypatch, capfd):
    def event(*task):
        return {"Records": [{"body": task_message("", Task(*task)).entry["MessageBody"]}]}

    monkeypatch.setenv("SAILPLANE_AWS_PROVIDER", "absent")
    prefetcher = Prefetcher()
    prefetcher.before(event("probe", "aws-provider"))
    assert capfd.readouterr().err == ""
    for _ in range(2):
        prefetcher.before(event("resource#Bucket.s3.aws.m.upbound.io", "apps/assets"))
    assert capfd.readouterr().err == "note: SAILPLANE_AWS_PROVIDER names absent, which is not a program\n"


def test_a_sandbox_fetches_azures_provider_for_azures_provider_kinds_alone(monkeypatch, capfd):
    def event(*task):
        return {"body": base64.b64encode(task_message("", Task(*task)).entry["MessageBody"].encode()).decode()}

    for cloud in ("AWS", "AZURE"):
        monkeypatch.setenv(f"SAILPLANE_{cloud}_PROVIDER", "absent")
    prefetcher = Prefetcher()
    prefetcher.before(event("resource#ResourceGroup.azure.upbound.io", "/shop"))
    prefetcher.before({"body": base64.b64encode(b"kind: \xff").decode()})
    assert capfd.readouterr().err == ""
    prefetcher.before(event("resource#Subnet.network.azure.upbound.io", "/apps"))
    assert capfd.readouterr().err == "note: SAILPLANE_AZURE_PROVIDER names absent, which is not a program\n"
