package aws

import (
	"cmp"

	"github.com/ecssim/ecssim/internal/aws/terraform"
	"github.com/ecssim/ecssim/internal/aws/tree"
)

// readTerraform reads a plan or a state from `terraform show -json`, or a raw state file.
func (r *reader) readTerraform(d document) (err error) {
	r.terraformOutputFile = d.file
	switch {
	case d.GetField("planned_values") != nil:
		if r.planFile != "" {
			return d.Errorf("is a second Terraform plan, after %s; import one at a time", r.planFile)
		}
		r.planFile = d.file
		if r.priorResources, err = listStateResources(d.file, d.Get("prior_state", "values", "root_module")); err != nil {
			return err
		}
		resolveUnknowns(d)
		r.plannedResources, err = listStateResources(d.file, d.Get("planned_values", "root_module"))
		return err
	case d.GetField("values") != nil:
		resources, err := listStateResources(d.file, d.Get("values", "root_module"))
		r.Current = append(r.Current, resources...)
		return err
	case d.GetField("resources") != nil:
		return r.readRawState(d)
	}
	return d.Errorf("is from Terraform, but holds no state or plan. Import the directory of the source, or the output of one of these. For what is deployed:\n" +
		"  terraform show -json > state.json\nFor that and what would change:\n" +
		"  terraform plan -out tfplan && terraform show -json tfplan > plan.json")
}

// listStateResources returns the resources of a module and of its descendants.
func listStateResources(file string, module *tree.Node) ([]*Resource, error) {
	var all []*Resource
	for _, n := range module.Get("resources").ListItems() {
		resource, err := convertTerraformResource(file, module.Get("address").String(), n, n.Get("values"))
		if err != nil {
			return nil, err
		} else if resource != nil {
			all = append(all, resource)
		}
	}
	for _, child := range module.Get("child_modules").ListItems() {
		more, err := listStateResources(file, child)
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	return all, nil
}

func (r *reader) readRawState(d document) error {
	for _, n := range d.Get("resources").ListItems() {
		for _, instance := range n.Get("instances").ListItems() {
			resource, err := convertTerraformResource(d.file, n.Get("module").String(), n, instance.Get("attributes"))
			if err != nil {
				return err
			} else if resource != nil && instance.Get("deposed") == nil {
				r.Current = append(r.Current, resource)
			}
		}
	}
	return nil
}

func findTerraformType(resourceType string) (Type, bool) {
	name := terraform.NormalizeType(resourceType)
	return findType(func(t Type) bool { return t.Terraform == name && name != "" })
}

// findManagedType returns the type of a resource of a state or plan, unless it is a data source.
func findManagedType(n *tree.Node) (Type, bool) {
	t, ok := findTerraformType(n.Get("type").String())
	return t, ok && n.Get("mode").String() != "data"
}

// convertTerraformResource returns nil for a type that does not affect scaling.
func convertTerraformResource(file, module string, n, values *tree.Node) (*Resource, error) {
	t, ok := findManagedType(n)
	if !ok || len(values.ListFields()) == 0 || n.Get("deposed_key") != nil {
		return nil, nil
	}
	resource := &Resource{Kind: t.Kind, Format: Terraform, File: file, Scope: file + "#" + module,
		ID: file + "#" + n.Get("address").String(), Label: n.Get("name").String(), Instance: n.Get("index").String(), Node: values}
	return resource, normalizeTerraformResource(resource)
}

// normalizeTerraformResource adds the API's properties for the arguments that Terraform names or nests differently.
func normalizeTerraformResource(resource *Resource) error {
	t, values := resource.Kind.GetType(), resource.Node
	if t.Kind != TaskDefinition && t.Kind != ScalableTarget {
		values.Put(t.name, values.Get("name"))
	}
	values.Put(t.arn, values.Get("arn"))
	values.Walk(func(n *tree.Node) { n.Key = cmp.Or(RenamedArguments[n.Key], n.Key) })
	normalizeDatabase(resource)
	switch t.Kind {
	case Service:
		values.Put("DeploymentConfiguration", tree.NewMap().
			Put("MaximumPercent", values.Get("deployment_maximum_percent")).
			Put("MinimumHealthyPercent", values.Get("deployment_minimum_healthy_percent")).
			Put("Strategy", values.Get("deployment_configuration", "strategy")))
		values.Items = append([]*tree.Node{values.GetField("DeploymentConfiguration")}, values.Items...) // ahead of Terraform's own block
	case TargetGroup:
		failOpen := values.Get("target_group_health", "unhealthy_state_routing")
		values.Put("HealthCheckEnabled", values.Get("health_check", "enabled")).
			Put("HealthCheckIntervalSeconds", values.Get("health_check", "interval")).
			Put("HealthCheckTimeoutSeconds", values.Get("health_check", "timeout")).
			Put("HealthCheckPath", values.Get("health_check", "path")).
			Put("HealthyThresholdCount", values.Get("health_check", "healthy_threshold")).
			Put("UnhealthyThresholdCount", values.Get("health_check", "unhealthy_threshold")).
			Put("TargetGroupAttributes", buildAttributeList(map[string]*tree.Node{
				"deregistration_delay.timeout_seconds": values.Get("deregistration_delay"),
				"load_balancing.algorithm.type":        values.Get("load_balancing_algorithm_type"),
				"slow_start.duration_seconds":          values.Get("slow_start"),
				MinimumHealthyTargetsCount:             failOpen.Get("minimum_healthy_targets_count"),
				MinimumHealthyTargetsPercentage:        failOpen.Get("minimum_healthy_targets_percentage"),
				"stickiness.enabled":                   values.Get("stickiness", "enabled"),
			}))
	case LoadBalancer:
		values.Put("Type", values.Get("load_balancer_type")).
			Put("LoadBalancerAttributes", buildAttributeList(map[string]*tree.Node{"idle_timeout.timeout_seconds": values.Get("idle_timeout")}))
	case TaskDefinition:
		return parseContainerDefinitions(values)
	}
	return nil
}

// RenamedArguments maps each Terraform argument to its API name, where they differ by more than case.
var RenamedArguments = map[string]string{
	"load_balancer":        "LoadBalancers",
	"step_adjustment":      "StepAdjustments",
	"metric_specification": "MetricSpecifications",
	"dimension":            "Dimensions",
	"metric_query":         "Metrics",
	"metric_data_query":    "MetricDataQueries",
}

func buildAttributeList(values map[string]*tree.Node) *tree.Node {
	list := &tree.Node{Kind: tree.List}
	for key, value := range values {
		list.Items = append(list.Items, tree.NewMap().Put("Key", tree.NewText(key)).Put("Value", value))
	}
	return list
}

// parseContainerDefinitions replaces container_definitions, a string of JSON, with its parsed value.
func parseContainerDefinitions(values *tree.Node) error {
	encoded := values.Get("container_definitions")
	if encoded.String() == "" {
		return nil
	}
	documents, err := tree.ParseJSON([]byte(encoded.Text))
	if err != nil || len(documents) != 1 {
		return encoded.Errorf("container_definitions is not a JSON list of containers")
	}
	documents[0].Walk(func(n *tree.Node) { n.Line = encoded.Line })
	values.Put(encoded.Key, documents[0])
	return nil
}
