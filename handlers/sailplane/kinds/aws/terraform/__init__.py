"""The AWS kinds that terraform-provider-aws serves: their catalog, and what that cannot say."""

from pathlib import Path

from sailplane.kinds.terraform.archive import Archive

ARCHIVE = Archive("aws", __name__, Path(__file__).parent)
