// Sailplane's Azure half. docs/how-to/deploy-azure.md gives the order of the set-up.
targetScope = 'subscription'

import { providerRole } from 'azure/provider-access.bicep'

@description('The name of the AWS stack.')
@maxLength(64)
param stack string = 'sailplane'

@description('A region that offers the Flex Consumption plan.')
param location string = deployment().location

@description('The group to create for the Function app itself.')
param resourceGroupName string = '${stack}-system'

@description('The region of the AWS stack.')
@minLength(1)
param awsRegion string

@description('The issuer of the web identity tokens of the AWS account.')
@minLength(1)
param awsIssuer string

@description('The output AzureSenderRoleArn of the stack.')
@minLength(1)
param awsSenderRoleArn string

// No default, or a later deployment that forgot it would cut the app off from AWS.
@description('The output AzureFunctionRoleArn of the stack. Empty until the stack has its Azure parameters.')
param awsFunctionRoleArn string

@description('The application ID URI for which the app gets the tokens that it shows to AWS.')
@minLength(1)
param tokenAudience string

@description('The object ids of those who may send manifests. Each gets the power of the reconciler, in both clouds.')
param manifestSenders string[] = []

@description('The resource ids of the user-assigned identities that ProviderConfigs name by clientID.')
param configIdentities string[] = []

@description('The roles of the identity that serves provider kinds, each as {role: GUID, resourceGroup: NAME}. Whoever can write a manifest can use them.')
param providerRoles providerRole[] = []

@description('Whether the app serves provider kinds. Set it if their rights lie only in other subscriptions, or with the principals of ProviderConfigs.')
param providerKinds bool = !empty(providerRoles)

@description('Accepts a role in the whole of this subscription, or in the group of the app. With one that writes, a manifest can reach the table and every secret.')
param providerRolesMayReachTheApp bool = false

@description('The memory of an instance. Its share of a core is in proportion.')
param instanceMemoryMB 512 | 2048 | 4096 = 2048

@description('The most instances for each queue. An instance handles one message at a time.')
@minValue(1)
@maxValue(1000)
param maximumInstanceCount int = 40

// Known before anything is deployed, unlike a module's output.
var providerIdentityName = 'sailplane-provider'
var providerIdentityId = providerKinds
  ? '${group.id}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/${providerIdentityName}'
  : ''

resource group 'Microsoft.Resources/resourceGroups@2024-03-01' = {
  name: resourceGroupName
  location: location
}

module storage 'azure/storage.bicep' = {
  name: 'storage'
  scope: group
  params: {
    location: location
    awsIssuer: awsIssuer
    awsSenderRoleArn: awsSenderRoleArn
    manifestSenders: manifestSenders
  }
}

module app 'azure/function-app.bicep' = {
  name: 'function-app'
  scope: group
  params: {
    location: location
    storageName: storage.outputs.name
    packagesUrl: storage.outputs.packagesUrl
    providerCopyUrl: storage.outputs.providerCopyUrl
    providerKinds: providerKinds
    providerIdentityName: providerIdentityName
    configIdentities: configIdentities
    instanceMemoryMB: instanceMemoryMB
    maximumInstanceCount: maximumInstanceCount
    stack: stack
    awsRegion: awsRegion
    awsRoleArn: awsFunctionRoleArn
    tokenAudience: tokenAudience
  }
}

module hostAccess 'azure/host-access.bicep' = {
  name: 'host-access'
  scope: group
  params: {
    principalId: app.outputs.principalId
    storageName: storage.outputs.name
    insightsName: app.outputs.insightsName
  }
}

module reconcilerRole 'target-subscription.bicep' = {
  name: 'sailplane-role-${uniqueString(group.id)}'
  params: {
    principalId: app.outputs.principalId
    providerIdentityId: providerIdentityId
    providerRoles: providerRoles
    providerRolesMayReachTheApp: providerRolesMayReachTheApp
  }
}

@description('For sam deploy --parameter-overrides.')
output stackParameters string = join(
  [
    'AzureWorkQueueUrl=${storage.outputs.workQueueUrl}'
    'AzureTenantId=${tenant().tenantId}'
    'AzureSubscriptionId=${subscription().subscriptionId}'
    'AzureSenderClientId=${storage.outputs.senderClientId}'
    'AzureFunctionPrincipalId=${app.outputs.principalId}'
    'AzureTokenAudience=${tokenAudience}'
  ],
  ' '
)
output functionApp string = app.outputs.name
output functionPrincipalId string = app.outputs.principalId
output providerIdentityId string = providerIdentityId
output storageAccount string = storage.outputs.name
output manifestsQueueUrl string = storage.outputs.manifestsQueueUrl
