# The resource group, and a network with a subnet that only the Container Apps environment may use.
apiVersion: azure.m.upbound.io/v1beta1
kind: ResourceGroup
metadata:
  name: shop
  namespace: shop
spec:
  forProvider:
    location: West Europe
---
apiVersion: network.azure.m.upbound.io/v1beta1
kind: VirtualNetwork
metadata:
  name: shop
  namespace: shop
spec:
  forProvider:
    location: West Europe
    resourceGroupNameRef:
      name: shop
    addressSpace:
      - 10.8.0.0/16
---
apiVersion: network.azure.m.upbound.io/v1beta1
kind: Subnet
metadata:
  name: apps
  namespace: shop
spec:
  forProvider:
    resourceGroupNameRef:
      name: shop
    virtualNetworkNameRef:
      name: shop
    addressPrefixes:
      - 10.8.0.0/23
    delegation:
      - name: container-apps
        serviceDelegation:
          name: Microsoft.App/environments
          actions:
            - Microsoft.Network/virtualNetworks/subnets/join/action
