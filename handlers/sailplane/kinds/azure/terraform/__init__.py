"""The Azure kinds that terraform-provider-azurerm serves: their catalog, and what that cannot say."""

from pathlib import Path

from sailplane.kinds.terraform.archive import Archive

ARCHIVE = Archive("azure", __name__, Path(__file__).parent)
