targetScope = 'subscription'

import { buildAssignment, buildDefinition, getRoleId, Role } from 'roles.bicep'

param principalId string
param role Role

resource definition 'Microsoft.Authorization/roleDefinitions@2022-04-01' = if (role != 'Reader') {
  name: getRoleId(role, subscription().id)
  properties: buildDefinition(role, subscription().id)
}

resource assignment 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(subscription().id, principalId, role)
  properties: buildAssignment(role, subscription().id, principalId)
  dependsOn: [definition]
}
