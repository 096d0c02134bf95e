package aws

import (
	"slices"
	"testing"
	"testing/fstest"

	"github.com/ecssim/ecssim/internal/aws/tree"
	"github.com/ecssim/ecssim/internal/repository"
)

// FuzzReadInventory reads the text as output or a template, and as each kind of Terraform source.
// It checks that every resource has a kind, a file and a map of properties.
func FuzzReadInventory(f *testing.F) {
	for _, text := range []string{
		`{"services": [{"serviceName": "a"}], "taskDefinition": {"family": "a"}, "Attributes": [{"Key": "a", "Value": "1"}], "NextToken": "a"}
		 {"ScalingActivities": [{"ActivityId": "1", "Description": "Setting desired count to 3.", "StartTime": 1772452800}]}`,
		`{"format_version": "1", "planned_values": {"root_module": {"child_modules": [{"address": "module.m[0]", "resources": [
		   {"address": "a", "type": "aws_ecs_service", "name": "a", "values": {"name": "a", "load_balancer": [{}]}}]}]}},
		  "resource_changes": [{"address": "a", "change": {"after_unknown": {"cluster": true, "load_balancer": [{"target_group_arn": true}]}}}],
		  "configuration": {"root_module": {"module_calls": {"m": {"expressions": {"c": {"references": ["module.m.o"]}}, "module": {"resources": [
		   {"address": "aws_ecs_service.a", "expressions": {"cluster": {"references": ["var.c", "local.a"]}}}]}}}}}}`,
		`{"terraform_version": "1", "resources": [{"type": "aws_ecs_task_definition", "instances": [{"attributes": {"container_definitions": "[{}]"}}]},
		  {"type": "aws_db_parameter_group", "instances": [{"attributes": {"parameter": [{"name": "a", "value": "1"}]}}]}]}`,
		"Parameters: {P: {Default: a}}\nMappings: {M: {a: {b: 1}}}\nConditions: {C: !Or [!Equals [!Ref P, a], !Not [!Condition C]]}\n" +
			"Outputs: {O: {Value: !Select [0, !Split [',', !Ref P]], Export: {Name: e}}}\nResources:\n  S:\n    Type: AWS::ECS::Service\n" +
			"    Properties: {A: !If [C, !ImportValue e, !FindInMap [M, a, b]], B: !Sub ['${x}${S.Name}', {x: !Join ['', [!GetAtt S.Name]]}]}\n---\n[P=b]",
		`{"variable": {"a": {"type": "list(any)", "default": [1, "b"]}}, "resource": {"aws_ecs_service": {"a": {"count": 2, "name": "${var.a[count.index]}",
		  "dynamic": {"b": {"for_each": "${var.a}", "content": {"c": "${b.value}"}}}}}}}`,
		"provider \"aws\" { region = var.a.b }\nvariable \"a\" {\n type = object({ b = optional(string, \"c\") })\n default = {}\n}\nresource \"aws_ecs_service\" \"a\" {}",
		`a = { b = [1, "c"] }`,
	} {
		f.Add(text)
	}
	const module = "variable \"a\" { type = map(any) }\nresource \"aws_ecs_service\" \"b\" { name = var.a }"
	f.Fuzz(func(t *testing.T, text string) {
		for _, path := range []string{"input", "a.tf", "a.tf.json", "terraform.tfvars"} {
			fsys, files := fstest.MapFS{path: {Data: []byte(text)}}, []repository.File{{Path: path, Root: "."}}
			if path == "terraform.tfvars" {
				fsys["main.tf"], files[0].Path = &fstest.MapFile{Data: []byte(module)}, "main.tf"
			}
			inventory, err := ReadInventory(t.Context(), fsys, files, Options{})
			if err != nil {
				continue
			}
			inventory.ListActivities("a")
			for _, r := range slices.Concat(inventory.Current, inventory.Planned) {
				if r.Kind == "" || r.File == "" || r.Node == nil || r.Node.Kind != tree.Map {
					t.Errorf("%s: got the resource %+v, expected a kind, a file and a map", path, r)
				}
				r.ListUnreadProperties()
			}
		}
	})
}
