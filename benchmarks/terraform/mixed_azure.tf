variable "size" {
  type = number
}

# The environment makes the sandbox the proxy. It takes any secret.
provider "azurerm" {
  features {}
  subscription_id                 = "00000000-0000-4000-8000-000000000002"
  tenant_id                       = "00000000-0000-4000-8000-000000000001"
  client_id                       = "00000000-0000-4000-8000-000000000005"
  client_secret                   = "sandbox"
  use_cli                         = false
  use_msi                         = false
  resource_provider_registrations = "none"
}

resource "azurerm_resource_group" "shop" {
  name     = "shop"
  location = "North Europe"
}

resource "azurerm_user_assigned_identity" "each" {
  count               = var.size
  name                = "shop-${count.index}"
  resource_group_name = azurerm_resource_group.shop.name
  location            = "North Europe"
  tags                = { team = "shop" }
}

resource "azurerm_virtual_network" "each" {
  count               = var.size
  name                = "shop-${count.index}"
  resource_group_name = azurerm_resource_group.shop.name
  location            = "North Europe"
  address_space       = ["10.5.0.0/16"]
}

resource "azurerm_network_security_group" "each" {
  count               = var.size
  name                = "shop-${count.index}"
  resource_group_name = azurerm_resource_group.shop.name
  location            = "North Europe"
}

resource "azurerm_availability_set" "each" {
  count               = var.size
  name                = "shop-${count.index}"
  resource_group_name = azurerm_resource_group.shop.name
  location            = "North Europe"
}

resource "azurerm_subnet" "each" {
  count                = var.size
  name                 = "shop-${count.index}"
  resource_group_name  = azurerm_resource_group.shop.name
  virtual_network_name = azurerm_virtual_network.each[count.index].name
  address_prefixes     = ["10.5.1.0/24"]
}
