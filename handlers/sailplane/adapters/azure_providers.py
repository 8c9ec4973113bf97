"""How a process runs the Terraform provider for Azure. It is imported when first used, as gRPC is slow to load."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING

from sailplane.adapters.aws_errors import Reclassify
from sailplane.adapters.providers import new_pool
from sailplane.kinds.terraform.api import Provider
from sailplane.manifests.values import Values

if TYPE_CHECKING:
    from sailplane.adapters.terraform.binaries import Fetch


class AzureProviders:
    def __init__(
        self, fetch: "Fetch | None" = None, own_names: Iterable[str] = (), forbidden_principal: str = ""
    ) -> None:
        """No manifest may hold one of `own_names`, and no provider gets a token of `forbidden_principal`."""
        self._fetch, self.forbidden_principal, self._pool = fetch, forbidden_principal, cache(new_pool)
        names = "|".join(map(re.escape, filter(None, own_names)))
        self._own_names = re.compile(rf"(?<![\w-])(?:{names})(?![\w-])", re.IGNORECASE) if names else None

    def of(self, settings: Values, token_for: Callable[[str], Values], reclassify: Reclassify) -> Provider:
        """Each `token_for` has a process of its own."""
        from sailplane.adapters.terraform.azure import AzurePlugin
        from sailplane.adapters.terraform.binaries import AZURE, download, local_binary

        def start() -> AzurePlugin:
            return AzurePlugin(local_binary(AZURE, self._fetch or download), settings, token_for, reclassify)

        return self._pool().plugin(token_for, start)

    def stack_resource_in(self, text: str) -> str | None:
        return found[0] if self._own_names and (found := self._own_names.search(text)) else None
