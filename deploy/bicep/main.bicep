// An identity for the exporter's pods on AKS, with a role on the search services.
targetScope = 'subscription'

import { Role } from 'modules/roles.bicep'

@description('The AKS cluster. It needs the OIDC issuer and workload identity turned on.')
param clusterName string

@description('The resource group of the cluster. The identity is created there.')
param clusterResourceGroup string

@description('The namespace of the exporter.')
param namespace string = 'monitoring'

@description('The service account of the exporter.')
param serviceAccount string = 'azure-search-exporter'

@description('The name of the identity.')
param identityName string = serviceAccount

@description('Where to assign the role: a subscription ID, or "subscription ID/resource group", for each.')
@minLength(1)
param readerScopes string[]

@description('''Reader can read every resource in its scope. IndexerReader is a custom role that reads only search
services and their indexers. IndexerWriter can also change, run and reset indexers, as the guard needs. The custom
roles have not been tried on Azure.''')
param role Role = 'Reader'

module identity 'modules/identity.bicep' = {
  name: 'search-exporter-${uniqueString(identityName)}'
  scope: resourceGroup(clusterResourceGroup)
  params: {
    name: identityName
    clusterName: clusterName
    subject: 'system:serviceaccount:${namespace}:${serviceAccount}'
  }
}

module onSubscriptions 'modules/subscription-role.bicep' = [
  for id in filter(readerScopes, scope => !contains(scope, '/')): {
    name: 'search-reader-${uniqueString(identityName, deployment().location)}'
    scope: subscription(id)
    params: { principalId: identity.outputs.principalId, role: role }
  }
]

module onGroups 'modules/group-role.bicep' = [
  for path in filter(readerScopes, scope => contains(scope, '/')): {
    name: 'search-reader-${uniqueString(identityName)}'
    scope: resourceGroup(split(path, '/')[0], split(path, '/')[1])
    params: { principalId: identity.outputs.principalId, role: role }
  }
]

@description('For workloadIdentity.clientId in the chart.')
output clientId string = identity.outputs.clientId
