"""Folders that Helm or kustomize have a part in. What needs those programs themselves is in checks/."""

import pytest

from tests.flow.sources.tools import roles, source
from tests.support.builders import role, vpc

COMMANDS = ["validate -f", "sync", "diff -f", "apply -f", "delete -f", "migrate -o out -f", "wait --for=delete -f"]
SWITCHED_OFF = "---\n# Source: shop/templates/role.yaml\n# password: hunter2\n"


def refusal(run, command):
    return run(command, "estate", code=2 if command.startswith("diff") else 1).error


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("name", ["kustomization.yaml", "deep/kustomization.yml", "deep/er/Kustomization"])
def test_a_kustomization_is_refused_where_nothing_can_build_it(run, write, monkeypatch, command, name):
    monkeypatch.setenv("PATH", "")
    write("estate/vpc.yaml", vpc())
    write(f"estate/{name}", "resources: [vpc.yaml]")
    assert f"estate/{name} has to be built, and neither kustomize nor kubectl" in refusal(run, command)


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(("folder", "name"), [("estate", "estate"), ("estate/charts/shop", "shop")])
def test_a_chart_is_refused_with_the_command_that_renders_it(run, write, command, folder, name):
    write(f"{folder}/Chart.yaml", "apiVersion: v2\nname: shop")
    write(f"{folder}/templates/vpc.yaml", vpc())
    assert f"`helm template {name} {folder} > rendered/{name}.yaml`" in refusal(run, command)


@pytest.mark.parametrize("command", ["validate", "migrate -o out"])
def test_a_kustomization_that_is_named_by_itself_is_not_passed_over(run, write, command):
    write("vpc.yaml", vpc())
    write("kustomization.yaml", "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nnamespace: shop")
    result = run(f"{command} -f vpc.yaml -f kustomization.yaml", code=1)
    assert "kustomization.yaml:3: namespace: takes effect only in a build" in result.out + result.err


@pytest.mark.parametrize("text", ["", "\n", "---\n", "# a\rkind: [", "# a\n" + "---\n" * 6000], ids=len)
def test_only_comments_excuse_a_file_from_declaring_something(run, write, text):
    write("estate/a.yaml", vpc())
    write("estate/b.yaml", SWITCHED_OFF)
    assert run("validate -f estate").out == "Valid: 1 resource in 2 files.\n"
    write("estate/b.yaml", text)
    assert "estate/b.yaml" in run("validate -f estate", code=1).err.splitlines()[0]


@pytest.mark.parametrize("prune", ["", "--prune"])
def test_a_file_that_is_left_with_comments_withdraws_its_resources(cli, estate, write, prune):
    write("estate/a.yaml", role("stays"))
    write("estate/b.yaml", role("goes"))
    cli("sync estate --wait")
    write("estate/b.yaml", SWITCHED_OFF)
    assert "goes" in cli(f"sync estate --dry-run {prune}", code=1).out
    cli(f"sync estate --wait {prune}")
    assert {"stays", "goes"} & set(roles(estate)) == {"stays"}
    assert b"hunter2" not in estate.bucket.read("b.yaml", 1000).content
    assert cli(f"sync estate {prune}").lines == ["a.yaml unchanged", "b.yaml unchanged"]


def test_comments_alone_that_reach_the_bucket_another_way_withdraw_nothing(estate):
    estate.apply(role("stays"))
    estate.upload("estate.yaml", SWITCHED_OFF)
    estate.run()
    assert "is empty" in source(estate, "estate.yaml").errors[0]
    assert "stays" in roles(estate)
