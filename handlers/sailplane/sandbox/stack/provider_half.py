"""The provider half of a stack. Its functions share this machine's copy of a provider, and keep no other."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from sailplane.sandbox.identity import PROVIDER_SETTINGS

PARAMETERS = {"ProviderPolicyArns": "arn:aws:iam::aws:policy/AdministratorAccess"}
_MIRRORS = {"SAILPLANE_PROVIDER_BUCKET", "SAILPLANE_PROVIDER_CONTAINER"}


def runs_provider(variables: dict[str, str]) -> bool:
    return not _MIRRORS.isdisjoint(variables)


def with_local_provider(variables: dict[str, str]) -> dict[str, str]:
    if not runs_provider(variables):
        return variables
    chosen = {name: str(Path(os.environ[name]).absolute()) for name in PROVIDER_SETTINGS if os.environ.get(name)}
    local = dict.fromkeys(_MIRRORS & variables.keys(), "") | {"SAILPLANE_CACHE_DIR": str(user_cache_path("sailplane"))}
    return variables | local | chosen
