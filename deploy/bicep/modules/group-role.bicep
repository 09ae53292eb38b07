targetScope = 'resourceGroup'

import { buildAssignment, buildDefinition, getRoleId, Role } from 'roles.bicep'

param principalId string
param role Role

resource definition 'Microsoft.Authorization/roleDefinitions@2022-04-01' = if (role != 'Reader') {
  name: getRoleId(role, resourceGroup().id)
  properties: buildDefinition(role, resourceGroup().id)
}

resource assignment 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(resourceGroup().id, principalId, role)
  properties: buildAssignment(role, resourceGroup().id, principalId)
  dependsOn: [definition]
}
