"""What the census does differently for each cloud."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tests.providers.census import accounts, causes, own, results
from tests.providers.census.azure import causes as azure_causes
from tests.providers.census.azure import own as azure_own
from tests.providers.census.azure.examples import AzureCheckout
from tests.providers.census.azure.subscriptions import subscriptions
from tests.providers.census.azure.trial import AzureTrial
from tests.providers.census.examples import Checkout
from tests.providers.census.trial import Trial


class Cloud(NamedTuple):
    checkout: type[Checkout]
    own: dict
    accounts: Callable
    trial: type[Trial]
    cause_of: Callable
    cache: str
    file: Path


AWS = Cloud(Checkout, own.EXAMPLES, accounts.accounts, Trial, causes.cause_of, "census.jsonl", results.FILE)
AZURE = Cloud(
    AzureCheckout,
    azure_own.EXAMPLES,
    subscriptions,
    AzureTrial,
    azure_causes.cause_of,
    "census-azure.jsonl",
    Path(__file__).parent / "azure" / "results.json",
)


def of(checkout):
    """By a service that only it has."""
    clouds = {"s3": AWS, "keyvault": AZURE}
    return next((cloud for service, cloud in clouds.items() if Path(checkout, "examples", service).is_dir()), None)
