// Package aws reads AWS CLI output, Terraform's JSON and CloudFormation
// templates into one model: a list of resources whose properties have the
// names of AWS's API. It knows nothing of scenarios.
//
// Start at [ReadInventory], which passes each document to the reader of its format: cli.go,
// terraform.go with plan.go, or stacks.go with cloudformation.go and intrinsics.go.
package aws

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/aws/tree"
)

// Kind is a type of AWS resource, as messages name it.
type Kind string

// The kinds that affect how a service scales.
const (
	Service         Kind = "service"
	TaskDefinition  Kind = "task definition"
	ScalableTarget  Kind = "scalable target"
	ScalingPolicy   Kind = "policy"
	ScheduledAction Kind = "scheduled action"
	Alarm           Kind = "alarm"
	TargetGroup     Kind = "target group"
	LoadBalancer    Kind = "load balancer"
	GroupAttributes Kind = "target group attributes" // the CLI outputs them separately, without the group's name
	Activity        Kind = "scaling activity"
)

// The kinds that describe a database. database.go lists their properties.
const (
	DBInstance         Kind = "database instance" // of RDS, or of an Aurora cluster
	DBCluster          Kind = "database cluster"
	DBParameterGroup   Kind = "parameter group" // of an instance or a cluster
	DBProxy            Kind = "database proxy"
	DBProxyTargetGroup Kind = "database proxy target group"
)

// The target group attributes that set the fail-open threshold.
const (
	MinimumHealthyTargetsCount      = "target_group_health.unhealthy_state_routing.minimum_healthy_targets.count"
	MinimumHealthyTargetsPercentage = "target_group_health.unhealthy_state_routing.minimum_healthy_targets.percentage"
)

// Format is the file format that a resource was read from. Some defaults depend on it.
type Format int

// The formats.
const (
	CLI Format = iota
	Terraform
	CloudFormation
)

// Type holds the names of a kind in each format.
type Type struct {
	Kind                      Kind
	CloudFormation, Terraform string
	cli                       string // the top-level key of the describe command's output
	name, arn                 string // properties
}

var resourceTypes = []Type{
	{Service, "AWS::ECS::Service", "aws_ecs_service", "services", "ServiceName", "ServiceArn"},
	{TaskDefinition, "AWS::ECS::TaskDefinition", "aws_ecs_task_definition", "taskDefinition", "Family", "TaskDefinitionArn"},
	{ScalableTarget, "AWS::ApplicationAutoScaling::ScalableTarget", "aws_appautoscaling_target", "ScalableTargets", "ResourceId", "ScalableTargetARN"},
	{ScalingPolicy, "AWS::ApplicationAutoScaling::ScalingPolicy", "aws_appautoscaling_policy", "ScalingPolicies", "PolicyName", "PolicyARN"},
	{ScheduledAction, "", "aws_appautoscaling_scheduled_action", "ScheduledActions", "ScheduledActionName", "ScheduledActionARN"},
	{Alarm, "AWS::CloudWatch::Alarm", "aws_cloudwatch_metric_alarm", "MetricAlarms", "AlarmName", "AlarmArn"},
	{TargetGroup, "AWS::ElasticLoadBalancingV2::TargetGroup", "aws_lb_target_group", "TargetGroups", "TargetGroupName", "TargetGroupArn"},
	{LoadBalancer, "AWS::ElasticLoadBalancingV2::LoadBalancer", "aws_lb", "", "LoadBalancerName", "LoadBalancerArn"},
	{Activity, "", "", "ScalingActivities", "ActivityId", "ActivityId"},
	{DBInstance, "AWS::RDS::DBInstance", "aws_db_instance", "DBInstances", "DBInstanceIdentifier", "DBInstanceArn"},
	{DBInstance, "", "aws_rds_cluster_instance", "", "DBInstanceIdentifier", "DBInstanceArn"},
	{DBCluster, "AWS::RDS::DBCluster", "aws_rds_cluster", "DBClusters", "DBClusterIdentifier", "DBClusterArn"},
	{DBParameterGroup, "AWS::RDS::DBParameterGroup", "aws_db_parameter_group", "", "DBParameterGroupName", "DBParameterGroupArn"},
	{DBParameterGroup, "AWS::RDS::DBClusterParameterGroup", "aws_rds_cluster_parameter_group", "", "DBParameterGroupName", "DBParameterGroupArn"},
	{DBProxy, "AWS::RDS::DBProxy", "aws_db_proxy", "DBProxies", "DBProxyName", "DBProxyArn"},
	{DBProxyTargetGroup, "AWS::RDS::DBProxyTargetGroup", "aws_db_proxy_default_target_group", "", "TargetGroupName", "TargetGroupArn"},
}

// GetType returns the kind's names in each format.
func (k Kind) GetType() Type {
	t, _ := findType(func(t Type) bool { return t.Kind == k })
	return t
}

// FindKind returns the kind with the given type name in any format, or "".
func FindKind(typeName string) Kind {
	t, _ := findType(func(t Type) bool {
		return typeName != "" && slices.Contains([]string{t.CloudFormation, t.Terraform, t.cli}, typeName)
	})
	return t.Kind
}

func findType(match func(Type) bool) (Type, bool) {
	if i := slices.IndexFunc(resourceTypes, match); i >= 0 {
		return resourceTypes[i], true
	}
	return Type{}, false
}

// Resource is one AWS resource. Its properties may contain secrets, so copy only those that are needed.
type Resource struct {
	Kind     Kind
	Format   Format
	File     string
	Scope    string // what it was declared with: a template, a Terraform module or a directory of CLI output
	Stack    string // a short name for its template or nested stack
	Instance string // its key under Terraform's count or for_each
	ID       string // as in [tree.Unknown.References]; empty for CLI output, which has no unknown values
	Label    string // its logical ID or Terraform name, used if AWS generates the name
	*tree.Node
}

// GetNameValue returns the property that holds the resource's name.
func (r *Resource) GetNameValue() *tree.Node { return r.Get(r.Kind.GetType().name) }

// GetName returns the resource's name in AWS, or else its label.
func (r *Resource) GetName() string {
	if name := r.GetNameValue().String(); name != "" {
		return name
	}
	return r.Label
}

// GetARN returns "" until the resource exists.
func (r *Resource) GetARN() string { return r.Get(r.Kind.GetType().arn).String() }

// getIdentity returns a key that is equal for two descriptions of one resource, or "" if there is none.
func (r *Resource) getIdentity() string {
	name := r.GetNameValue().String()
	switch {
	case r.Kind == Service && name != "" && r.GetCluster() != "":
		return r.GetCluster() + "/" + name
	case r.Kind == ScalableTarget:
		return name
	case (r.Kind == ScalingPolicy || r.Kind == ScheduledAction) && r.Get("ResourceId").IsKnown():
		return r.Get("ResourceId").String() + "/" + name
	case r.Kind != Service && r.GetARN() != "":
		return r.GetARN()
	}
	return ""
}

// GetCluster returns the name of a service's cluster, or "" if it is unknown.
func (r *Resource) GetCluster() string {
	cluster := r.Get("Cluster").String() + r.Get("ClusterArn").String()
	return cluster[strings.LastIndexByte(cluster, '/')+1:]
}

// Locate returns the file and line at which a value of the resource is written. In Terraform source
// that may be another file than the resource's, such as a tfvars file, or a flag with line 0.
func (r *Resource) Locate(value *tree.Node) (file string, line int) {
	value = cmp.Or(value, r.Node)
	return cmp.Or(value.File, r.File), int(value.Line)
}

// Describe returns the resource's kind, name and file name, for messages.
func (r *Resource) Describe() string {
	return fmt.Sprintf("%s %q in %s", r.Kind, r.GetName(), filepath.Base(r.File))
}
