"""Where the native kinds mean to differ from the provider. docs/reference/kind-notes.md has those that users notice."""

import re
from fnmatch import fnmatch
from typing import NamedTuple
from unittest.mock import ANY

from tests.providers.azure.comparison.requests import CONSUMPTION


class Deliberate(NamedTuple):
    kind: str
    path: str
    """With `*` for any text."""
    native: object
    provider: object
    reason: str

    def covers(self, difference):
        is_here = self.kind in ("*", difference.kind) and fnmatch(difference.path, self.path)
        return is_here and self.native == difference.native and self.provider == difference.provider


class Saying:
    def __init__(self, pattern):
        self.pattern = pattern

    def __eq__(self, other):
        return isinstance(other, str) and bool(re.search(self.pattern, other))

    def __repr__(self):
        return f"Saying({self.pattern!r})"


class _Empty:
    def __eq__(self, other):
        return not other


APP, ENVIRONMENT, WORKSPACE = "ContainerApp", "Environment", "Workspace"
_STUCK = "still differs after 3 updates"
_RESET = "A dropped field goes back to Azure's default. The provider keeps its last value."
_TCP = "Azure's specification has concurrentConnections for a TCP rule. The native kind reads both keys."
_VAULT = "Crossplane publishes an empty value for a secret in a Key Vault. The provider's driver publishes none."
_PROFILES = "Without a mode and a profile, Azure may make an Express environment, which refuses much of an app."
_IGNORED = "The provider would leave it out without a word."

# fmt: off
DELIBERATE = [Deliberate(*row) for row in (
    ("*", "atProvider.*", None, _Empty(), "Terraform's state has a zero for what Azure does not show."),

    (APP, "request.*.maxInactiveRevisions", None, 0, "An absent field is not a zero, so Azure's 100 applies."),
    (APP, "atProvider.maxInactiveRevisions", 100, 0, "The same."),
    (APP, "request.*.corsPolicy.maxAge", None, 0, "An absent field is not a zero, which would forbid caching."),
    (APP, "request.*.tcp.metadata.concurrentConnections", ANY, None, _TCP),
    (APP, "request.*.tcp.metadata.concurrentRequests", None, ANY, _TCP),
    (APP, "plan.template.tcpScaleRule", "changes", None, _TCP),
    (APP, "request.*.probes.httpGet.path", None, Saying("^/"), _RESET),
    (APP, "atProvider.*Probe.path", None, Saying("^/"), _RESET),
    (APP, "atProvider.ingress.clientCertificateMode", "ignore", "", "A dropped mode is reset by naming the default."),
    (APP, "*.env.name", Saying("^[A-D]$"), Saying("^[A-D]$"), "A new order alone is not worth a revision."),
    (APP, "*.env.value", Saying("^[a-d]$"), Saying("^[a-d]$"), "The same."),
    (APP, "atProvider.template.revisionSuffix", "<suffix>", "", "It shows the one that Azure chose, too."),
    (APP, "details.attribute.secret.?.value", "", None, _VAULT),
    (APP, "plan.Secret/*.attribute.secret.?.value", None, "changes", _VAULT),
    (APP, "trouble", None, Saying("suffix 'v1' already exists"), "A suffix that has been used is not sent again."),
    (APP, "trouble", None, Saying(f"workloadProfileName {_STUCK}"), "Azure shows Consumption for no profile."),
    (APP, "trouble", None, Saying(f"template.container {_STUCK}"), "Azure shows the transport http as HTTP."),
    (APP, "trouble", None, Saying("needs a cpu above 0"), "An init container gets a size. The provider sends 0."),
    (APP, "trouble", None, Saying("trafficWeight: is required"), "Azure's default is the latest revision."),
    (APP, "trouble", Saying("path: needs HTTP or HTTPS"), None, _IGNORED),
    (APP, "trouble", Saying("livenessProbe: takes at most 1"), None, "The provider would send neither probe."),
    (APP, "trouble", Saying(r"env\[1\].name: A appears twice"), None, "Variables are told apart by their names."),

    (ENVIRONMENT, "request.properties.environmentMode", "WorkloadProfiles", None, _PROFILES),
    (ENVIRONMENT, "request.properties.workloadProfiles", [CONSUMPTION], None, _PROFILES),
    (ENVIRONMENT, "atProvider.workloadProfile", [CONSUMPTION], [], _PROFILES),
    (ENVIRONMENT, "trouble", None, Saying("not supported on express environments"), _PROFILES),
    (ENVIRONMENT, "request.*.destination", None, "azure-monitor", _RESET),
    (ENVIRONMENT, "atProvider.logsDestination", None, "azure-monitor", _RESET),
    (ENVIRONMENT, "atProvider.publicNetworkAccess", "Enabled", "Disabled", _RESET),
    (ENVIRONMENT, "request.properties.publicNetworkAccess", "Enabled", "Disabled", _RESET),
    (ENVIRONMENT, "*.workloadProfile*.minimumCount", ANY, _Empty(), "A dropped capacity stays as it is."),
    (ENVIRONMENT, "*.workloadProfile*.maximumCount", 3, 2, "The provider misses edits unless Consumption is listed."),
    (ENVIRONMENT, "trouble", None, Saying(f"identityIds {_STUCK}"), "Only a null takes an identity out by a patch."),
    (ENVIRONMENT, "trouble", None, Saying(f"WorkspaceId {_STUCK}"), "A later workspace needs no logsDestination."),
    (ENVIRONMENT, "trouble", Saying("maximumCount: is required"), None, "The provider would send a maximum of 0."),
    (ENVIRONMENT, "trouble", Saying("maximumCount: does not apply"), None, _IGNORED),

    (WORKSPACE, "request.properties.retentionInDays", None, 0, "An absent field is not a zero. Both give 30 days."),
    (WORKSPACE, "trouble", None, Saying("and no other, takes a level"), "The commitment tier goes with its SKU."),
    (WORKSPACE, "trouble", Saying("dailyQuotaGb: must be at least"), None, "The provider would set no limit for 0."),
)]
# fmt: on


def unlisted(differences):
    return [each for each in differences if not any(row.covers(each) for row in DELIBERATE)]


def unseen(kind, differences):
    """The app stands for all kinds."""
    rows = (row for row in DELIBERATE if kind == (APP if row.kind == "*" else row.kind))
    return [row for row in rows if not any(map(row.covers, differences))]
