# A registry, and an identity that may pull from it. A registry's name must be unique in the world.
# Crossplane has no Refs for a role assignment's scope and principal, so put in your subscription's id, and then what
# this shows: sailplane get userassignedidentity shop -n shop -o yaml
apiVersion: containerregistry.azure.m.upbound.io/v1beta1
kind: Registry
metadata:
  name: shopimages
  namespace: shop
spec:
  forProvider:
    location: West Europe
    resourceGroupNameRef:
      name: shop
    sku: Basic
---
apiVersion: managedidentity.azure.m.upbound.io/v1beta1
kind: UserAssignedIdentity
metadata:
  name: shop
  namespace: shop
spec:
  forProvider:
    name: shop
    location: West Europe
    resourceGroupNameRef:
      name: shop
---
apiVersion: authorization.azure.m.upbound.io/v1beta1
kind: RoleAssignment
metadata:
  name: shop-pulls-images
  namespace: shop
spec:
  forProvider:
    scope: /subscriptions/00000000-0000-4000-8000-000000000002/resourceGroups/shop/providers/Microsoft.ContainerRegistry/registries/shopimages
    roleDefinitionName: AcrPull
    principalId: 11111111-2222-4333-8444-555555555555
    principalType: ServicePrincipal
