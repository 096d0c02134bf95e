package importer

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/internal/aws/tree"
)

type object = map[string]any

// schemaDocuments has, for each file format, one service with every kind of resource and policy.
var schemaDocuments = map[aws.Format]string{
	aws.CloudFormation: "schema-cloudformation.json", aws.Terraform: "schema-state.json", aws.CLI: "schema-cli.json",
}

// findResources returns the property objects of the resources of one type in a document.
func findResources(document object, typeName string) (resources []object) {
	declared, _ := document["Resources"].(object)
	for _, resource := range declared {
		if resource.(object)["Type"] == typeName {
			resources = append(resources, resource.(object)["Properties"].(object))
		}
	}
	stored, _ := document["resources"].([]any)
	for _, resource := range stored {
		if resource.(object)["type"] == typeName {
			resources = append(resources, resource.(object)["instances"].([]any)[0].(object)["attributes"].(object))
		}
	}
	switch described := document[typeName].(type) {
	case object:
		resources = append(resources, described)
	case []any:
		for _, resource := range described {
			resources = append(resources, resource.(object))
		}
	}
	return resources
}

// setProperty sets the leaf at path, and returns how many of the path's segments existed.
func setProperty(properties object, path string, value any) (existingCount int) {
	segment, otherOrigin, isBlock := strings.Cut(path, ".")
	key, isList := strings.CutSuffix(segment, "[]")
	block := properties[key]
	if block != nil {
		existingCount = 1
	}
	if items, ok := block.([]any); ok {
		block = items[0]
	}
	if isBlock {
		child, exists := block.(object)
		if exists {
			return 1 + setProperty(child, otherOrigin, value)
		}
		child = object{}
		setProperty(child, otherOrigin, value)
		value = child
	}
	if isList {
		value = []any{value}
	}
	properties[key] = value
	return existingCount
}

func isDeclaredIrrelevant(t *testing.T, typeName, path string) bool {
	kind := aws.FindKind(typeName)
	for argument, name := range aws.RenamedArguments {
		path = strings.Replace(path, argument+"[]", name+"[]", 1)
	}
	properties := object{}
	setProperty(properties, path, "7")
	text, _ := json.Marshal(properties)
	nodes, err := tree.ParseJSON(text)
	if err != nil || kind == "" {
		t.Fatalf("type %s: %v", typeName, err)
	}
	return (&aws.Resource{Kind: kind, Node: nodes[0]}).ListUnreadProperties() == nil
}

// Setting any property of AWS's schemas changes the scenario, adds a note or is an error, unless irrelevant.txt lists it.
func TestEverySchemaPropertyIsReadNotedOrIrrelevant(t *testing.T) {
	path := writeFile(t, "input.json", "")
	importText := func(text []byte) string {
		if err := os.WriteFile(path, text, 0o666); err != nil {
			t.Fatal(err)
		}
		imported, err := Import(t.Context(), []string{path}, Options{})
		if err != nil {
			return err.Error()
		}
		return imported.Scenario
	}
	var typeName, baseline string
	var original []byte
	testedCount := 0
	for line := range strings.Lines(string(readTestdata(t, "schema-properties.txt"))) {
		property := strings.TrimSpace(line)
		if property == "" || property[0] == '#' {
			continue
		} else if property[0] == '[' {
			typeName = strings.Trim(property, "[]")
			format := aws.CLI
			if strings.HasPrefix(typeName, "AWS::") {
				format = aws.CloudFormation
			} else if strings.HasPrefix(typeName, "aws_") {
				format = aws.Terraform
			}
			original = readTestdata(t, schemaDocuments[format])
			if baseline = importText(original); strings.Contains(baseline, "Left out") || !strings.Contains(baseline, `type = "step"`) {
				t.Fatalf("%s is not imported completely:\n%s", schemaDocuments[format], baseline)
			}
			continue
		} else if isReference(property) || isDeclaredIrrelevant(t, typeName, property) {
			continue
		}
		testedCount++
		changesOutput := func(value string) bool {
			// Of several policies or alarms, change those that already have most of the path.
			var document, probe object
			json.Unmarshal(original, &document)
			json.Unmarshal(original, &probe)
			depths, maxDepth := map[string]int{}, 0
			for _, resource := range findResources(probe, typeName) {
				key := fmt.Sprint(resource)
				depths[key] = setProperty(resource, property, value)
				maxDepth = max(maxDepth, depths[key])
			}
			for _, resource := range findResources(document, typeName) {
				if depths[fmt.Sprint(resource)] == maxDepth {
					setProperty(resource, property, value)
				}
			}
			text, _ := json.Marshal(document)
			return importText(text) != baseline
		}
		// Numbers, booleans, and the enumeration values that are not AWS's defaults.
		values := []string{"7", "true", "false", "DAEMON", "INACTIVE", "TCP", "ARM64"}
		if !slices.ContainsFunc(values, changesOutput) {
			t.Errorf("%s: %s is dropped without a note", typeName, property)
		}
	}
	if testedCount < 400 {
		t.Errorf("only %d properties were tested", testedCount)
	}
}

// referenceProperty matches the properties that only identify or select a resource, a container or a log
// line. A new value has no effect in a document with one service, one container and no log.
var referenceProperty = regexp.MustCompile(`(^alarmname|^okactions|^insufficientdataactions|\.capacityprovider|\.containername|` +
	`dimensions\.value|attributes\.key|^healthcheck\.?path|^containerdefinitions\.(name|image|essential|entrypoint|command))$`)

func isReference(property string) bool {
	return referenceProperty.MatchString(strings.NewReplacer("_", "", "[]", "").Replace(strings.ToLower(property)))
}

func TestScalingPropertiesAreNotDeclaredIrrelevant(t *testing.T) {
	for typeName, properties := range map[string]string{
		"AWS::ECS::Service":        "DeploymentConfiguration.DeploymentCircuitBreaker.Enable PlacementConstraints[].Type CapacityProviderStrategy[].Base",
		"AWS::ECS::TaskDefinition": "ContainerDefinitions[].DependsOn[].Condition ContainerDefinitions[].RestartPolicy.Enabled",
		"AWS::CloudWatch::Alarm":   "EvaluateLowSampleCountPercentile EvaluationWindow.WallClockWindow ThresholdMetricId EvaluationInterval",
		"aws_lb_target_group":      "load_balancing_cross_zone_enabled target_group_health[].unhealthy_state_routing[].minimum_healthy_targets_count",
	} {
		for property := range strings.FieldsSeq(properties) {
			if isDeclaredIrrelevant(t, typeName, property) {
				t.Errorf("%s of %s affects scaling", property, typeName)
			}
		}
	}
}

func TestAttributesAreReadOrNoted(t *testing.T) {
	r := mustImport(t, Options{}, "testdata/dropped-attributes.yaml")
	r.assertValues(t, 0, ".load_balancer.minimum_healthy_targets_percent = 50")
	r.assertNotes(t, `EvaluationWindow of alarm "High"`, "base of 4 tasks on Fargate Spot")
	mustImport(t, Options{}, writeEditedTestdata(t, "dropped-attributes.yaml", aws.MinimumHealthyTargetsPercentage, "load_balancing.future_option")).
		assertNotes(t, "TargetGroupAttributes.load_balancing.future_option")
	mustImport(t, Options{}, writeEditedTestdata(t, "schema-state.json", `"off"`, `"30"`)).assertValues(t, 0, ".load_balancer.minimum_healthy_targets_percent = 30")
}

// AWS and Terraform fill in every default, and none of those is worth a note.
func TestDefaultValuesAreNotNoted(t *testing.T) {
	for _, path := range []string{"aws-cli", "terraform-plan.json", "modules-plan.json", "cloudformation.yaml"} {
		for _, note := range mustImport(t, Options{}, "testdata/"+path).Notes {
			isUnreadProperty := strings.HasPrefix(note, "Not modelled: ") && !strings.HasPrefix(note, "Not modelled: the ")
			if isUnreadProperty && !strings.Contains(strings.ToLower(note), "breaker") {
				t.Errorf("%s: %s", path, note)
			}
		}
	}
}

func TestBacklogExpressionNeedsFillAtZeroTasks(t *testing.T) {
	const original = "IF(running > 0, backlog / running, backlog)"
	for expression, expected := range map[string]string{
		original:                     "true",
		"FILL(backlog, 0) / running": "true",
		"backlog / FILL(running, 0)": "true", // CloudWatch drops a division by zero
		"backlog / FILL(running, 1)": "false",
		"IF(FILL(running,0) > 0, backlog / running, backlog)": "false",
	} {
		variant := mustImport(t, Options{}, writeEditedTestdata(t, "unguarded-backlog.yaml", original, expression)).variants[0]
		service := variant.Config.Services[0]
		if actual := fmt.Sprint(service.Policies[0].TargetTracking.Metric.NoDataAtZeroTasks); actual != expected {
			t.Errorf("%s: NoDataAtZeroTasks is %s, expected %s", expression, actual, expected)
		}
		if tasks := variant.GetValueText("service.worker.tasks"); tasks != "0" || !variant.IsGiven("service.worker.tasks") {
			t.Errorf("%s: tasks is %s, expected the desired count of 0", expression, tasks)
		}
	}
}

func readTestdata(t testing.TB, name string) []byte {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return text
}
