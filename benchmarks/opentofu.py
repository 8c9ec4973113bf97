"""Runs OpenTofu with a Terraform provider against the sandbox's cloud, in real time."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from benchmarks.ledger import is_cloud_call
from benchmarks.usage import tree_mib
from sailplane.sandbox.azure.tls import ca_bundle
from sailplane.sandbox.cloud import Cloud
from sailplane.sandbox.identity import ISOLATION, REGION, Principal
from sailplane.sandbox.loopback import HOST, serve

_CONFIGURATIONS = Path(__file__).with_name("terraform")
_PACKAGES = ("opentofu=1.11.5", "terraform-provider-aws=6.46.0", "terraform-provider-azurerm=4.74.0")


@dataclass(frozen=True)
class Run:
    calls: int
    cpu: float
    """Of OpenTofu and its provider together, as is the memory."""
    peak_mib: float


class OpenTofu:
    def __init__(self, prefix: Path) -> None:
        """Installs it there from conda-forge, unless it is there already."""
        self._prefix = prefix.absolute()
        if not any(self._prefix.glob("plugins/*/hashicorp/azurerm")):
            if not shutil.which("micromamba"):
                raise SystemExit(f"OpenTofu is not in {prefix}, and installing it needs micromamba on the PATH.")
            create = ["micromamba", "create", "--yes", "--quiet", "--override-channels", "--channel=conda-forge"]
            subprocess.run([*create, f"--prefix={self._prefix}", *_PACKAGES], check=True)

    def create_and_check(self, estate: str, size: int, provider: str = "aws") -> tuple[Run, Run]:
        """`apply` in an empty cloud, and then a `plan` that must find no change."""
        cloud, calls = Cloud(), Counter[str]()
        cloud.interceptors.append(lambda call, proceed: calls.update([call.name]) or proceed(call))
        with tempfile.TemporaryDirectory(prefix="sailplane-bench-") as name, serve(cloud) as endpoint:
            folder = Path(name)
            environment = self._prepare(folder, estate, provider) | cloud.keyring.issue(Principal())
            # As the proxy too, the sandbox refuses any request that is meant for another host.
            environment |= {"AWS_ENDPOINT_URL": endpoint, "HTTPS_PROXY": endpoint, "NO_PROXY": HOST}
            environment["TF_VAR_size"] = str(size)
            if provider == "azurerm":
                cloud.timeline.transition_seconds = 0
                environment["SSL_CERT_FILE"] = ca_bundle()

            def run(*words: str) -> Run:
                calls.clear()
                cpu, peak = self._run(words, folder, environment)
                return Run(sum(count for call, count in calls.items() if is_cloud_call(call)), cpu, peak)

            run("init")
            return run("apply", "-auto-approve"), run("plan", "-detailed-exitcode")

    def _prepare(self, folder: Path, estate: str, provider: str) -> dict[str, str]:
        mirror = self._prefix / "plugins"
        source = next(mirror.glob(f"*/hashicorp/{provider}")).relative_to(mirror)
        providers = {"terraform": {"required_providers": {provider: {"source": str(source)}}}}
        (folder / "providers.tf.json").write_text(json.dumps(providers))
        (folder / "settings").write_text(f'provider_installation {{\n  filesystem_mirror {{ path = "{mirror}" }}\n}}\n')
        for part in ("network", estate) if provider == "aws" else (estate,):
            shutil.copy(_CONFIGURATIONS / f"{part}.tf", folder)
        return ISOLATION | {
            "ARM_PROVIDER_ENHANCED_VALIDATION": "false",
            "AWS_REGION": REGION,
            "CHECKPOINT_DISABLE": "1",
            "HOME": str(folder),
            "PATH": os.defpath,
            "TF_CLI_CONFIG_FILE": str(folder / "settings"),
            "TF_INPUT": "0",
            "TMPDIR": str(folder),
        }

    def _run(self, words: tuple[str, ...], folder: Path, environment: dict[str, str]) -> tuple[float, float]:
        command, log, peak = [str(self._prefix / "bin" / "tofu"), *words, "-no-color"], folder / "log", 0.0
        with log.open("w") as output:
            process = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            peak = max(peak, tree_mib(process.pid))
            time.sleep(0.1)
        _, status, usage = ended
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise RuntimeError(f"tofu {words[0]} exited with {process.returncode}:\n{log.read_text()[-3000:]}")
        return usage.ru_utime + usage.ru_stime, peak
