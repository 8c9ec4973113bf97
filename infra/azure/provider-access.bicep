// The roles of the providers' identity in one subscription.
targetScope = 'subscription'

@export()
@sealed()
type providerRole = {
  @description('The id of a role definition, which is a GUID.')
  @minLength(36)
  @maxLength(36)
  role: string

  @description('A group that exists. Without it, the role holds in the whole subscription.')
  @minLength(1)
  resourceGroup: string?
}

// Whoever may change the app's group can run code as the app, and so reach the table and the secrets.
func reachesTheApp(identityId string, subscriptionId string, roles array) bool =>
  toLower(split(identityId, '/')[2]) == toLower(subscriptionId) && !empty(filter(
    roles,
    entry => contains(['', toLower(split(identityId, '/')[4])], toLower(entry.?resourceGroup ?? ''))
  ))

@export()
func refusalOf(identityId string, subscriptionId string, roles array, mayReachTheApp bool) string =>
  empty(identityId)
    ? (empty(roles) ? '' : 'providerRoles needs the identity of the providers: see providerKinds and providerIdentityId')
    : reachesTheApp(identityId, subscriptionId, roles) && !mayReachTheApp
        ? 'providerRoles would reach the Function app: give each role a resourceGroup other than that of the app'
        : ''

param identityId string
param roles providerRole[]

// A template cannot raise an error, but Resource Manager refuses any other value, and quotes it.
#disable-next-line no-unused-params
param refusal ''

resource identity 'Microsoft.ManagedIdentity/userAssignedIdentities@2023-01-31' existing = {
  name: split(identityId, '/')[8]
  scope: resourceGroup(split(identityId, '/')[2], split(identityId, '/')[4])
}

resource inSubscription 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for entry in filter(roles, entry => entry.?resourceGroup == null): {
    name: guid(subscription().id, identityId, entry.role)
    properties: {
      principalId: identity.properties.principalId
      principalType: 'ServicePrincipal'
      roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', entry.role)
    }
  }
]

module inGroup 'group-role.bicep' = [
  for entry in filter(roles, entry => entry.?resourceGroup != null): {
    name: 'sailplane-provider-${uniqueString(identityId, entry.role)}'
    scope: resourceGroup(entry.resourceGroup!)
    params: {
      principalId: identity.properties.principalId
      role: entry.role
    }
  }
]
