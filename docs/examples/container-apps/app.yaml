# The environment and the app. It starts from a public image: push your own to the registry, and name that instead.
# The identity's id needs your subscription's.
apiVersion: containerapp.azure.m.upbound.io/v1beta1
kind: Environment
metadata:
  name: shop
  namespace: shop
spec:
  forProvider:
    location: West Europe
    resourceGroupNameRef:
      name: shop
    infrastructureSubnetIdRef:
      name: apps
    workloadProfile:
      - name: Consumption
        workloadProfileType: Consumption
---
apiVersion: containerapp.azure.m.upbound.io/v1beta1
kind: ContainerApp
metadata:
  name: shop
  namespace: shop
spec:
  forProvider:
    resourceGroupNameRef:
      name: shop
    containerAppEnvironmentIdRef:
      name: shop
    revisionMode: Single
    workloadProfileName: Consumption
    identity:
      type: UserAssigned
      identityIds:
        - &identity /subscriptions/00000000-0000-4000-8000-000000000002/resourceGroups/shop/providers/Microsoft.ManagedIdentity/userAssignedIdentities/shop
    registry:
      - server: shopimages.azurecr.io
        identity: *identity
    ingress:
      externalEnabled: true
      targetPort: 8080
      trafficWeight:
        - latestRevision: true
          percentage: 100
    template:
      volume:
        - name: uploads
          storageType: AzureFile
          storageName: uploads
      container:
        - name: web
          image: mcr.microsoft.com/dotnet/samples:aspnetapp
          cpu: 0.25
          memory: 0.5Gi
          volumeMounts:
            - name: uploads
              path: /uploads
