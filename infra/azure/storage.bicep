// The queues, those who may send to them, and the containers for the app's package and the provider's.

param location string
param awsIssuer string
param awsSenderRoleArn string
param manifestSenders string[]

var queueMessageSender = subscriptionResourceId(
  'Microsoft.Authorization/roleDefinitions',
  'c6a89b2d-59bc-44d0-9896-0f6e12d7b80a'
)

resource account 'Microsoft.Storage/storageAccounts@2023-05-01' = {
  name: 'sailplane${uniqueString(resourceGroup().id)}'
  location: location
  kind: 'StorageV2'
  sku: { name: 'Standard_LRS' }
  properties: {
    allowBlobPublicAccess: false
    allowSharedKeyAccess: false
    defaultToOAuthAuthentication: true
    minimumTlsVersion: 'TLS1_2'
    supportsHttpsTrafficOnly: true
  }
}

resource blobs 'Microsoft.Storage/storageAccounts/blobServices@2023-05-01' = {
  parent: account
  name: 'default'

  resource packages 'containers' = {
    name: 'packages'
  }
  resource providerCopy 'containers' = {
    name: 'terraform-provider'
  }
}

resource queues 'Microsoft.Storage/storageAccounts/queueServices@2023-05-01' = {
  parent: account
  name: 'default'

  resource work 'queues' = {
    name: 'sailplane-work'
  }
  resource workPoison 'queues' = {
    name: 'sailplane-work-poison'
  }
  resource manifests 'queues' = {
    name: 'sailplane-manifests'
  }
  resource manifestsPoison 'queues' = {
    name: 'sailplane-manifests-poison'
  }
}

// Lambda signs in as this identity, with a token from STS.
resource sender 'Microsoft.ManagedIdentity/userAssignedIdentities@2023-01-31' = {
  name: 'sailplane-sender'
  location: location

  resource aws 'federatedIdentityCredentials' = {
    name: 'aws'
    properties: {
      issuer: awsIssuer
      subject: awsSenderRoleArn
      audiences: ['api://AzureADTokenExchange']
    }
  }
}

resource sendsWork 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(queues::work.id, sender.id, queueMessageSender)
  scope: queues::work
  properties: {
    principalId: sender.properties.principalId
    principalType: 'ServicePrincipal'
    roleDefinitionId: queueMessageSender
  }
}

resource sendsManifests 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for principalId in manifestSenders: {
    name: guid(queues::manifests.id, principalId, queueMessageSender)
    scope: queues::manifests
    properties: {
      principalId: principalId
      roleDefinitionId: queueMessageSender
    }
  }
]

output name string = account.name
output packagesUrl string = '${account.properties.primaryEndpoints.blob}${blobs::packages.name}'
output providerCopyUrl string = '${account.properties.primaryEndpoints.blob}${blobs::providerCopy.name}'
output workQueueUrl string = '${account.properties.primaryEndpoints.queue}${queues::work.name}'
output manifestsQueueUrl string = '${account.properties.primaryEndpoints.queue}${queues::manifests.name}'
output senderClientId string = sender.properties.clientId
