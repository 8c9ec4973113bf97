"""The example workflows' scripts, run by a shell against the sandbox, and what their roles may do by default."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml
from samtranslator.yaml_helper import yaml_parse

from sailplane.sandbox.aws.access.policies import Need, decision
from sailplane.sandbox.identity import ACCOUNT, REGION
from sailplane.sandbox.stack.intrinsics import NO_VALUE, Resolver
from sailplane.sandbox.stack.template import Template
from tests.support.builders import role, secret

ROOT = Path(__file__).parents[2]
ROLES = (ROOT / "infra/ci-roles.yaml").read_text()
REQUIRED = {"Repository": "acme/shop", "Bucket": "files", "Table": "records"}


@pytest.fixture
def step(estate, tmp_path):
    """Runs a workflow's step of the same name in a repository that holds the files."""

    def step(name, prefix, **files):
        workflow = yaml.safe_load((ROOT / f"examples/github-actions/.github/workflows/{name}.yaml").read_text())
        [script] = [each["run"] for each in workflow["jobs"][name]["steps"] if each.get("name") == name.title()]
        folder = tmp_path / f"run-{len(list(tmp_path.iterdir()))}"
        (folder / "manifests").mkdir(parents=True)
        for file, document in files.items():
            (folder / f"manifests/{file}.yaml").write_text(yaml.safe_dump(document))
        runner = {"PREFIX": prefix, "RUNNER_TEMP": str(folder), "GITHUB_STEP_SUMMARY": str(folder / "summary")}
        runner["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        command, piped = ["bash", "-e", "-c", script], {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, cwd=folder, env=os.environ | runner, text=True, **piped) as shell:
            while shell.poll() is None:
                estate.run()
                time.sleep(0.1)
            return subprocess.CompletedProcess(command, shell.returncode, *shell.communicate())

    return step


def test_a_repository_prunes_only_its_own_files(estate, step):
    assert step("sync", "shop/", roles=role("shop"), old=role("old")).returncode == 0
    assert step("sync", "bank/", roles=role("bank")).returncode == 0
    assert step("sync", "shop/", roles=role("shop")).returncode == 0
    unset = step("sync", "", roles=role("stray"))
    assert (unset.returncode, "set the repository variable SAILPLANE_PREFIX" in unset.stderr) == (1, True)
    assert sorted(estate.records()) == ["Role/bank", "Role/shop"]


def test_a_plan_that_may_not_read_secrets_warns_and_a_bad_manifest_fails(estate, step):
    assert step("sync", "shop/", db=secret("db", key="old")).returncode == 0
    for call in ("secretsmanager:GetSecretValue", "kms:Decrypt"):
        estate.fail(call, "AccessDeniedException", 400, times=99, when=lambda call: not call.caller.function)
    incomplete = step("plan", "shop/", db=secret("db", key="new"), roles=role("new"))
    assert (incomplete.returncode, incomplete.stdout.startswith("::warning::")) == (0, True), incomplete.stderr
    assert step("plan", "shop/", roles=role("shop", misspelt=1)).returncode == 1


def may(role_name, need, **overrides):
    body = yaml_parse(ROLES)
    values = {name: parameter.get("Default") for name, parameter in body["Parameters"].items()}
    values |= {"AWS::Partition": "aws", "AWS::Region": REGION, "AWS::AccountId": ACCOUNT, "AWS::NoValue": NO_VALUE}
    values |= REQUIRED | {"Prefix": "shop/"} | overrides
    policies = Resolver(body["Conditions"], values.get).resolve(body["Resources"][role_name]["Properties"]["Policies"])
    return decision(need, [json.dumps(policy["PolicyDocument"]) for policy in policies]) == "allowed"


def test_the_deploy_role_needs_a_prefix_and_writes_nowhere_else():
    with pytest.raises(ValueError, match="Prefix needs a value"):
        Template.parse(ROLES, REQUIRED)
    for action in ("s3:PutObject", "s3:DeleteObject"):
        keys = ("shop/a.yaml", "shopping/a.yaml", "a.yaml")
        assert [may("DeployRole", Need(action, f"arn:aws:s3:::files/{key}")) for key in keys] == [True, False, False]


def test_a_pull_request_reads_no_secret_unless_that_was_asked_for():
    arn = f"arn:aws:secretsmanager:{REGION}:{ACCOUNT}:secret:sailplane/sailplane/apps/db-AbCdEf"
    read = Need("secretsmanager:GetSecretValue", arn)
    context = {"aws:ResourceTag/sailplane:system": "sailplane", "kms:EncryptionContext:sailplane:part": "content"}
    decrypt = Need("kms:Decrypt", f"arn:aws:kms:{REGION}:{ACCOUNT}:key/1", context)
    assert not any(may(name, need) for name in ("PlanRole", "DeployRole") for need in (read, decrypt))
    assert may("PlanRole", read, PlanReadsSecrets="true")
