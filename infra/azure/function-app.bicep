// The Function app, its logs, and the identity of its provider.

param location string
param storageName string
param packagesUrl string
param providerCopyUrl string
param providerKinds bool
param providerIdentityName string
param configIdentities string[]
param instanceMemoryMB int
param maximumInstanceCount int
param stack string
param awsRegion string
param awsRoleArn string
param tokenAudience string

var name = 'sailplane-${uniqueString(resourceGroup().id)}'

resource logs 'Microsoft.OperationalInsights/workspaces@2023-09-01' = {
  name: name
  location: location
  properties: {
    sku: { name: 'PerGB2018' }
    retentionInDays: 30
    features: { disableLocalAuth: true }
  }
}

resource keepLogs 'Microsoft.Authorization/locks@2020-05-01' = {
  name: 'keep'
  scope: logs
  properties: {
    level: 'CanNotDelete'
    notes: 'Sailplane may delete workspaces, and a manifest could name this one.'
  }
}

resource insights 'Microsoft.Insights/components@2020-02-02' = {
  name: name
  location: location
  kind: 'web'
  properties: {
    Application_Type: 'web'
    DisableLocalAuth: true // So the connection string is an address, and no key.
    WorkspaceResourceId: logs.id
  }
}

resource plan 'Microsoft.Web/serverfarms@2023-12-01' = {
  name: name
  location: location
  kind: 'functionapp'
  sku: { name: 'FC1', tier: 'FlexConsumption' }
  properties: { reserved: true }
}

// AWS does not trust it, and it has no role but those in providerRoles.
resource providerIdentity 'Microsoft.ManagedIdentity/userAssignedIdentities@2023-01-31' = if (providerKinds) {
  name: providerIdentityName
  location: location
}

var identities = union(configIdentities, providerKinds ? [providerIdentity.id] : [])

resource app 'Microsoft.Web/sites@2023-12-01' = {
  name: name
  location: location
  kind: 'functionapp,linux'
  // AWS trusts only the system-assigned identity, since a manifest could attach any other to a container.
  identity: empty(identities)
    ? { type: 'SystemAssigned' }
    : { type: 'SystemAssigned, UserAssigned', userAssignedIdentities: toObject(identities, id => id, id => {}) }
  properties: {
    serverFarmId: plan.id
    httpsOnly: true
    functionAppConfig: {
      runtime: { name: 'python', version: '3.13' }
      scaleAndConcurrency: { instanceMemoryMB: instanceMemoryMB, maximumInstanceCount: maximumInstanceCount }
      deployment: {
        storage: {
          type: 'blobContainer'
          value: packagesUrl
          authentication: { type: 'SystemAssignedIdentity' }
        }
      }
    }
    siteConfig: {
      minTlsVersion: '1.2'
      appSettings: [
        { name: 'APPLICATIONINSIGHTS_AUTHENTICATION_STRING', value: 'Authorization=AAD' }
        { name: 'APPLICATIONINSIGHTS_CONNECTION_STRING', value: insights.properties.ConnectionString }
        { name: 'AzureWebJobsStorage__accountName', value: storageName }
        { name: 'SAILPLANE_AWS_AUDIENCE', value: tokenAudience }
        { name: 'SAILPLANE_AWS_REGION', value: awsRegion }
        { name: 'SAILPLANE_AWS_ROLE_ARN', value: awsRoleArn }
        { name: 'SAILPLANE_CACHE_DIR', value: '/tmp/sailplane' } // The package's folder is read-only.
        { name: 'SAILPLANE_OWN_NAMES', value: join([resourceGroup().name, storageName, name], ',') }
        { name: 'SAILPLANE_PROVIDER_CLIENT_ID', value: providerKinds ? providerIdentity.properties.clientId : '' }
        { name: 'SAILPLANE_PROVIDER_CONTAINER', value: providerCopyUrl }
        {
          name: 'SAILPLANE_QUEUES__queueServiceUri'
          value: 'https://${storageName}.queue.${environment().suffixes.storage}'
        }
        { name: 'SAILPLANE_STACK', value: stack }
      ]
    }
  }

  resource publishingPassword 'basicPublishingCredentialsPolicies' = {
    name: 'scm'
    properties: { allow: false }
  }
}

output name string = app.name
output principalId string = app.identity.principalId
output insightsName string = insights.name
