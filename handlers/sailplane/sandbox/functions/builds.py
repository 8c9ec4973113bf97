"""CodeBuild, for the stack's own projects. Each build has a worker process, and skips the buildspec's set-up."""

import re
import uuid
from collections import deque
from dataclasses import dataclass, field

from sailplane.sandbox.call import AwsError, Call, Fake, Json, NotImitated
from sailplane.sandbox.functions.runtime import Function, Outcome
from sailplane.sandbox.functions.sources import Delivery


@dataclass
class Build:
    id: str
    environment: dict[str, str]
    status: str = "IN_PROGRESS"

    def settle(self, outcome: Outcome) -> bool:
        self.status = "FAILED" if outcome.failed else "SUCCEEDED"
        return not outcome.failed


@dataclass(eq=False)
class Project:
    """It is a source, whose events are its queued builds."""

    function: Function
    buildspec: str
    concurrency: int = 60
    builds: dict[str, Build] = field(default_factory=dict)
    """By idempotency token, oldest first."""
    queued: deque[Build] = field(default_factory=deque)

    @property
    def next_due(self) -> float | None:
        return 0 if self.queued else None

    def take(self) -> Delivery | None:
        if not self.queued:
            return None
        build = self.queued.popleft()
        return Delivery({"module": self.module, "environment": build.environment}, build.settle)

    @property
    def module(self) -> str:
        if not (found := re.search(r" -m ([\w.]+)\s*$", self.buildspec)):
            raise NotImitated("a buildspec that does not end by running a Python module")
        return found[1]


class CodeBuild(Fake):
    def __init__(self) -> None:
        self.projects: dict[str, Project] = {}

    def is_mine(self, call: Call) -> bool:
        names = call.params.get("ids") or [call.params.get("projectName", "")]
        return names[0].partition(":")[0] in self.projects

    def start_build(self, call: Call) -> Json:
        name, overrides = call.params["projectName"], call.params.get("environmentVariablesOverride", ())
        project, token = self.projects[name], call.params.get("idempotencyToken") or str(uuid.uuid4())
        variables = {variable["name"]: variable["value"] for variable in overrides}
        if reserved := next((key for key in variables if key.startswith("CODEBUILD_")), None):
            raise AwsError("InvalidInputException", f"The variable {reserved} has a reserved prefix.")
        if token not in project.builds:
            build_id = f"{name}:{uuid.uuid4()}"
            project.builds[token] = Build(build_id, variables | {"CODEBUILD_BUILD_ID": build_id})
            project.queued.append(project.builds[token])
        return {"build": _described(project.builds[token])}

    def list_builds_for_project(self, call: Call) -> Json:
        return {"ids": [build.id for build in reversed(self.projects[call.params["projectName"]].builds.values())]}

    def batch_get_builds(self, call: Call) -> Json:
        known = {build.id: build for project in self.projects.values() for build in project.builds.values()}
        return {"builds": [_described(known[build_id]) for build_id in call.params["ids"] if build_id in known]}


def _described(build: Build) -> Json:
    return {"id": build.id, "buildStatus": build.status}
