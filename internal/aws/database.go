package aws

import "github.com/ecssim/ecssim/internal/aws/tree"

// databaseProperties lists, for each kind, the properties whose names differ between formats: the
// name that readers use, then its path in the other formats. Engine, EngineFamily, DBProxyName and
// ServerlessV2ScalingConfiguration are the same in all.
var databaseProperties = map[Kind]map[string][][]string{
	DBInstance: {
		"DBInstanceIdentifier": {{"identifier"}},
		"DBInstanceClass":      {{"instance_class"}},
		"DBClusterIdentifier":  {{"cluster_identifier"}},
		"DBParameterGroupName": {{"parameter_group_name"}, {"DBParameterGroups", "DBParameterGroupName"}},
		// Present on a read replica.
		"SourceDBInstanceIdentifier": {{"replicate_source_db"}, {"ReadReplicaSourceDBInstanceIdentifier"}},
	},
	DBCluster: {
		"DBClusterIdentifier":         {{"cluster_identifier"}},
		"DBClusterParameterGroupName": {{"DBClusterParameterGroup"}},
	},
	DBParameterGroup:   {"DBParameterGroupName": {{"DBClusterParameterGroupName"}}},
	DBProxyTargetGroup: {"ConnectionPoolConfig": {{"ConnectionPoolConfigurationInfo"}}},
}

// normalizeDatabase gives a database resource the properties of databaseProperties. A parameter
// group gets Parameters, a map from name to value as in CloudFormation.
func normalizeDatabase(r *Resource) {
	for name, paths := range databaseProperties[r.Kind] {
		for _, path := range paths {
			if r.Get(name) == nil {
				r.Put(name, r.Get(path...))
			}
		}
	}
	if r.Kind == DBParameterGroup && r.Format == Terraform {
		parameters := tree.NewMap()
		for _, parameter := range r.Get("parameter").ListItems() {
			if name := parameter.Get("name"); name.IsKnown() {
				parameters.Put(name.Text, parameter.Get("value"))
			} else if name != nil { // it could be any parameter
				parameters = name
				break
			}
		}
		r.Put("Parameters", parameters)
	}
}
