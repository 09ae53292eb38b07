@export()
type Role = 'Reader' | 'IndexerReader' | 'IndexerWriter'

@export()
@description('The GUID of the role. Each scope has its own definition of a custom role.')
func getRoleId(role Role, scopeId string) string =>
  role == 'Reader' ? 'acdd72a7-3385-48ef-bd42-f606fba81ae7' : guid(scopeId, 'azure-search-exporter', role)

@export()
@description('The properties of a custom role. Its name must be unique in the tenant.')
func buildDefinition(role Role, scopeId string) object => {
  roleName: 'azure-search-exporter ${role} ${uniqueString(scopeId)}'
  type: 'CustomRole'
  assignableScopes: [scopeId]
  permissions: [
    {
      actions: concat(
        ['Microsoft.Search/searchServices/read', 'Microsoft.Search/searchServices/indexers/read'],
        role == 'IndexerWriter'
          ? ['Microsoft.Search/searchServices/indexers/write', 'Microsoft.Search/searchServices/knowledgeSources/read']
          : []
      )
    }
  ]
}

@export()
@description('The properties of an assignment. Setting principalType avoids waiting for a new identity to replicate.')
func buildAssignment(role Role, scopeId string, principalId string) object => {
  principalId: principalId
  principalType: 'ServicePrincipal'
  roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', getRoleId(role, scopeId))
}
