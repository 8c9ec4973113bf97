"""What the provider function and its runner share: services whose cloud identity is the providers' role."""

import os
from dataclasses import replace

from sailplane.adapters.aws_connections import AwsConnector
from sailplane.adapters.clients import Clients
from sailplane.adapters.providers import StackProviders
from sailplane.adapters.terraform.binaries import Fetch, download
from sailplane.adapters.terraform.mirror import Mirror, S3Store
from sailplane.adapters.wiring import Wiring


def provider_wiring() -> Wiring:
    wiring = Wiring.from_environment()
    providers = StackProviders(wiring.clients, wiring.settings, fetcher(wiring.clients))
    role = os.environ["SAILPLANE_PROVIDER_ROLE_ARN"]
    return replace(wiring, aws=AwsConnector(wiring.clients, wiring.settings, providers, role))


def fetcher(clients: Clients) -> Fetch:
    bucket = os.environ.get("SAILPLANE_PROVIDER_BUCKET")
    return Mirror(S3Store(clients, bucket)).fetch if bucket else download
