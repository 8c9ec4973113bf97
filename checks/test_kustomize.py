"""Folders that the real kustomize builds, by itself and within kubectl, and a chart that the real Helm renders."""

import base64
import shlex
import subprocess

import pytest
import yaml

from checks.support.tools import TOOLS
from sailplane.manifests.keys import SECRET
from tests.cli.conftest import cli, run, write  # noqa: F401
from tests.conftest import _server, cloud, estate, stack  # noqa: F401
from tests.flow.sources.tools import deletes, owner, roles
from tests.support.builders import role, secret, vpc

# ruff: noqa: F811

PROGRAMS = TOOLS / "kustomize/bin"


@pytest.fixture(autouse=True, params=["kustomize", "kubectl"])
def _only_one_program(request, monkeypatch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bin")
    (folder / request.param).symlink_to(PROGRAMS / request.param)
    monkeypatch.setenv("PATH", str(folder))


def setting(kind, path, value):
    return {"target": {"kind": kind}, "patch": yaml.safe_dump([{"op": "add", "path": path, "value": value}])}


def merging(document, **spec):
    return {name: document[name] for name in ("apiVersion", "kind", "metadata")} | {"spec": spec}


def keys(estate):
    return sorted(estate.services.bucket.versions())


@pytest.fixture
def repository(write):
    write("repo/base/vpc.yaml", vpc())
    write("repo/base/Kustomization", {"resources": ["vpc.yaml"]})
    component = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}
    write("repo/orphan/kustomization.yaml", component | {"patches": [setting("VPC", "/spec/deletionPolicy", "Orphan")]})
    write("repo/unused/kustomization.yaml", component | {"namePrefix": "unused-"})
    overlay = {"resources": ["../../base"], "components": ["../../orphan"], "patches": [{"path": "region.yaml"}]}
    write("repo/overlays/prod/kustomization.yml", overlay)
    write("repo/overlays/prod/region.yaml", merging(vpc(), forProvider={"region": "eu-west-1"}))


@pytest.mark.usefixtures("repository")
@pytest.mark.parametrize("folder", ["repo", "repo/overlays", "repo/overlays/prod", "link"])
def test_an_overlay_is_built_and_its_base_counts_only_through_it(run, tmp_path, folder):
    (tmp_path / "link").symlink_to("repo/overlays/prod")
    [built] = run(f"validate -o json -f {folder}").json
    assert (built["spec"]["forProvider"]["region"], built["spec"]["deletionPolicy"]) == ("eu-west-1", "Orphan")


@pytest.mark.usefixtures("repository")
def test_every_command_sees_what_was_built(cli, estate, tmp_path):
    cli("migrate -f repo -o out")
    assert "eu-west-1" in next((tmp_path / "out").iterdir()).read_text()
    assert "eu-west-1" in cli("diff -f repo", code=1).out
    cli("apply -f repo --wait")
    assert estate.records()["VPC/main"].state.external.region == "eu-west-1"
    cli("delete -f repo --wait")
    assert estate.reasons("VPC/main")[-1] == "Orphaned"


@pytest.mark.usefixtures("repository")
def test_a_second_sync_changes_nothing(cli, estate, write):
    write("repo/plain.yaml", role("plain"))
    cli("sync repo --prefix shop --prune --wait")
    estate.assert_settled(2)
    assert estate.records()["VPC/main"].state.external.region == "eu-west-1"
    assert cli("sync repo --prefix shop --prune").lines == [
        "shop/plain.yaml unchanged",
        "shop/overlays/prod/kustomization.yml unchanged",
    ]
    cli("sync repo --prefix shop --prune --dry-run")
    assert "only a change to that file" not in cli("diff -f repo").out


def test_a_generated_secret_reaches_the_store_and_is_unreadable_in_the_bucket(cli, estate, write):
    generator = {"name": "login", "literals": ["password=hunter2"], "options": {"disableNameSuffixHash": True}}
    write("repo/kustomization.yaml", {"namespace": "apps", "secretGenerator": [generator]})
    cli("sync repo --wait")
    assert estate.services.secrets.read(SECRET.named("login", "apps")) == {"password": "hunter2"}
    stored = estate.aws("s3").get_object(Bucket=estate.env["SAILPLANE_BUCKET"], Key="kustomization.yaml")["Body"].read()
    assert b"hunter2" not in stored
    assert base64.b64encode(b"hunter2") not in stored
    assert cli("sync repo").lines == ["kustomization.yaml unchanged"]


@pytest.mark.parametrize("prune", ["", "--prune"])
def test_a_build_takes_over_from_the_files_that_were_uploaded_unbuilt(cli, estate, write, prune):
    estate.apply(role("listed"), file="base/role.yaml")
    estate.apply(role("unlisted"), file="prod/other.yaml")
    estate.apply({"resources": ["role.yaml"]}, file="base/kustomization.yaml")
    estate.apply({"resources": ["../base"]}, file="prod/kustomization.yaml")
    write("repo/base/role.yaml", role("listed"))
    write("repo/base/kustomization.yaml", {"resources": ["role.yaml"]})
    write("repo/prod/other.yaml", role("unlisted"))
    patch = setting("Role", "/spec/forProvider/description", "patched")
    write("repo/prod/kustomization.yaml", {"resources": ["../base"], "patches": [patch]})

    assert "patched" in cli(f"sync repo --dry-run {prune}", code=1).out
    assert "does not list: repo/prod/other.yaml" in cli(f"sync repo --wait {prune}").err
    estate.sweep()
    estate.assert_settled(2)
    assert keys(estate) == ["prod/kustomization.yaml", "prod/other.yaml"]
    assert owner(estate, "Role/listed") == "prod/kustomization.yaml"
    assert estate.records()["Role/listed"].declaration.body["spec"]["forProvider"]["description"] == "patched"
    assert deletes(estate) == []


def test_a_build_that_renames_what_was_uploaded_unbuilt_is_refused(cli, estate, write):
    estate.apply(role("web"), file="role.yaml")
    write("repo/role.yaml", role("web"))
    write("repo/kustomization.yaml", {"resources": ["role.yaml"], "namePrefix": "prod-"})
    assert "Role/web, in role.yaml" in cli("sync repo --prune", code=1).error
    assert keys(estate) == ["role.yaml"]


def test_a_sync_repairs_a_folder_that_was_copied_into_the_bucket(cli, estate, write):
    files = {"role.yaml": role("web"), "kustomization.yaml": {"resources": ["role.yaml"], "namePrefix": "prod-"}}
    for name, document in files.items():
        estate.upload(name, [document])
        write(f"repo/{name}", document)
    estate.run()
    cli("sync repo --wait")
    assert {"web", "prod-web"} & set(roles(estate)) == {"prod-web"}
    assert keys(estate) == ["kustomization.yaml"]


@pytest.mark.usefixtures("repository")
def test_an_error_in_the_output_leads_to_the_file_that_caused_it(run, write):
    write("repo/overlays/prod/region.yaml", merging(vpc(), forProvider={"regoin": "eu-west-1"}))
    first = run("validate -f repo/overlays/prod", code=1).err.splitlines()[0]
    assert first.startswith("kustomize build repo/overlays/prod:")
    assert first.endswith("did you mean region? (in VPC/main, from repo/overlays/prod/region.yaml:7)")

    overlay = {"resources": ["../base"], "nameSuffix": "-b", "patches": [setting("VPC", "/spec/deletionPolicy", "No")]}
    write("repo/b/kustomization.yaml", overlay)
    assert "(in VPC/main-b, from repo/base/vpc.yaml:1 and repo/b/kustomization.yaml)" in (
        run("validate -f repo/b", code=1).err
    )


def test_a_notice_names_the_manifests_that_a_build_leaves_out(run, write):
    for name in ("listed", "forgotten", "deep/forgotten", ".github/hidden"):
        write(f"repo/{name}.yaml", vpc())
    write("repo/kustomization.yaml", {"resources": ["./listed.yaml"]})
    assert run("validate -f repo").err.endswith("does not list: repo/deep/forgotten.yaml, repo/forgotten.yaml\n")


@pytest.mark.usefixtures("repository")
def test_two_overlays_that_declare_one_resource_are_both_named(run, write):
    write("repo/overlays/test/kustomization.yaml", {"resources": ["../../base"]})
    error = run("validate -f repo", code=1).err
    assert "kustomize build repo/overlays/test:4" in error
    assert "declared twice: here and at kustomize build repo/overlays/prod:4" in error


def test_a_failed_build_says_why_but_quotes_no_secret(run, write):
    write("repo/kustomization.yaml", {"resources": ["absent.yaml"]})
    assert "absent.yaml" in run("validate -f repo", code=1).error

    write("repo/login.yaml", yaml.safe_dump(secret("login", password="x")) + "type: [")
    write("repo/kustomization.yaml", {"resources": ["login.yaml"]})
    assert "repo/login.yaml:" in run("validate -f repo", code=1).error

    write("repo/kustomization.yaml", {"secretGenerator": [{"name": "login", "literals": ["hunter2"]}]})
    error = run("validate -f repo", code=1).err
    assert "may quote a Secret" in error
    assert "hunter2" not in error


def test_an_empty_source_or_a_cycle_does_not_pass_for_a_folder_without_resources(run, write):
    write("repo/a/vpc.yaml", "")
    write("repo/a/kustomization.yaml", {"resources": ["vpc.yaml"]})
    assert "repo/a/vpc.yaml is empty" in run("validate -f repo", code=1).error
    write("repo/a/kustomization.yaml", {"resources": ["../b"]})
    write("repo/b/kustomization.yaml", {"resources": ["../a"]})
    assert "cycle" in run("validate -f repo", code=1).error


def test_the_command_for_a_chart_renders_what_is_accepted(run, write, tmp_path):
    write("shop/Chart.yaml", {"apiVersion": "v2", "name": "shop", "version": "1.0.0"})
    write("shop/templates/vpc.yaml", yaml.safe_dump(vpc("NAME")).replace("NAME", "{{ .Release.Name }}"))
    write("shop/templates/off.yaml", "# A role.\n{{ if .Values.role }}\nkind: Role\n{{ end }}\n")
    *command, _, target = shlex.split(run("validate -f shop", code=1).error.split("`")[1])
    command[0] = PROGRAMS / command[0]
    write(target, subprocess.check_output(command, text=True))
    assert run("validate -f rendered -o json").json == [vpc("shop")]

    subprocess.check_output([*command, "--output-dir", "split"])
    assert (tmp_path / "split/shop/templates/off.yaml").exists()
    assert run("validate -f split -o json").json == [vpc("shop")]
