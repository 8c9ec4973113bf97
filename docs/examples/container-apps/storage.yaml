# A file share for uploads. The account publishes its key, and the environment mounts the share with it.
# An account's name must be unique in the world.
apiVersion: storage.azure.m.upbound.io/v1beta1
kind: Account
metadata:
  name: shopuploads
  namespace: shop
spec:
  forProvider:
    location: West Europe
    resourceGroupNameRef:
      name: shop
    accountTier: Standard
    accountReplicationType: ZRS
    allowNestedItemsToBePublic: false
  writeConnectionSecretToRef:
    name: uploads-account
---
apiVersion: storage.azure.m.upbound.io/v1beta1
kind: Share
metadata:
  name: uploads
  namespace: shop
spec:
  forProvider:
    storageAccountIdRef:
      name: shopuploads
    quota: 50
---
apiVersion: containerapp.azure.m.upbound.io/v1beta1
kind: EnvironmentStorage
metadata:
  name: uploads
  namespace: shop
spec:
  forProvider:
    containerAppEnvironmentIdRef:
      name: shop
    accountNameRef:
      name: shopuploads
    shareNameRef:
      name: uploads
    accessMode: ReadWrite
    accessKeySecretRef:
      name: uploads-account
      key: attribute.primary_access_key
