// Lets Sailplane manage a subscription. main.bicep includes it for its own; deploy it alone to any other.
targetScope = 'subscription'

import { providerRole, refusalOf } from 'azure/provider-access.bicep'

@description('The output functionPrincipalId of main.bicep, or the object id of a service principal that a ProviderConfig names.')
param principalId string

@description('The output providerIdentityId of main.bicep. Only providerRoles needs it.')
param providerIdentityId string = ''

@description('As in main.bicep, for this subscription.')
param providerRoles providerRole[] = []

@description('As in main.bicep.')
param providerRolesMayReachTheApp bool = false

resource role 'Microsoft.Authorization/roleDefinitions@2022-04-01' = {
  name: guid(subscription().id, 'sailplane-reconciler')
  properties: {
    roleName: 'Sailplane reconciler (${subscription().subscriptionId})' // Names are unique in a tenant.
    description: 'Manages resource groups, Log Analytics workspaces, Container Apps and their environments.'
    type: 'CustomRole'
    assignableScopes: [subscription().id]
    permissions: [
      {
        actions: [
          // Do not narrow this. Resource Manager lists only what the caller may read, so a group that held anything
          // else would look empty, and deleting a group deletes all that is in it.
          '*/read'
          'Microsoft.App/containerApps/delete'
          'Microsoft.App/containerApps/listSecrets/action'
          'Microsoft.App/containerApps/revisions/restart/action'
          'Microsoft.App/containerApps/write'
          'Microsoft.App/managedEnvironments/delete'
          'Microsoft.App/managedEnvironments/join/action'
          'Microsoft.App/managedEnvironments/write'
          'Microsoft.ManagedIdentity/userAssignedIdentities/assign/action'
          'Microsoft.Network/virtualNetworks/subnets/join/action'
          'Microsoft.OperationalInsights/workspaces/delete'
          'Microsoft.OperationalInsights/workspaces/sharedKeys/action'
          'Microsoft.OperationalInsights/workspaces/write'
          'Microsoft.Resources/subscriptions/resourceGroups/delete'
          'Microsoft.Resources/subscriptions/resourceGroups/write'
          'Microsoft.Resources/tags/write'
        ]
      }
    ]
  }
}

resource assignment 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(subscription().id, principalId, role.id)
  properties: {
    principalId: principalId
    principalType: 'ServicePrincipal'
    roleDefinitionId: role.id
  }
}

module providerAccess 'azure/provider-access.bicep' = if (!empty(providerRoles)) {
  name: 'sailplane-provider-${uniqueString(providerIdentityId, deployment().location)}'
  params: {
    identityId: providerIdentityId
    roles: providerRoles
    refusal: any(refusalOf(providerIdentityId, subscription().subscriptionId, providerRoles, providerRolesMayReachTheApp))
  }
}
