package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/repository"
	"github.com/ecssim/ecssim/internal/series"
)

// writeDirectory creates a directory from pairs of file name and content.
func writeDirectory(t *testing.T, nameText ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(nameText); i += 2 {
		path := filepath.Join(dir, nameText[i])
		os.MkdirAll(filepath.Dir(path), 0o777)
		if err := os.WriteFile(path, []byte(nameText[i+1]), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func assertImportError(t *testing.T, expected string, opt Options, paths ...string) {
	t.Helper()
	if _, err := Import(t.Context(), paths, opt); err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("actual %v, expected %q", err, expected)
	}
}

const serviceTemplate = `
Parameters: {Cpu: {Type: Number, Default: 256}, Group: {Type: String}}
Resources:
  Task: {Type: "AWS::ECS::TaskDefinition", Properties: {Cpu: !Ref Cpu}}
  Service: {Type: "AWS::ECS::Service", Properties: {TaskDefinition: !Ref Task, LoadBalancers: [{TargetGroupArn: !Ref Group}]}}
Outputs: {Name: {Value: !GetAtt Service.Name}}`

const nestingTemplate = `
Resources:
  Shop: {Type: "AWS::CloudFormation::Stack", Properties: {TemplateURL: !Sub "https://${Bucket}/service.yaml", Parameters: {Cpu: 2048, Group: !ImportValue shop-group}}}
  Admin: {Type: "AWS::CloudFormation::Stack", Properties: {TemplateURL: ./service.yaml}}
  Absent: {Type: "AWS::CloudFormation::Stack", Properties: {TemplateURL: database.yaml}}
  Target:
    Type: AWS::ApplicationAutoScaling::ScalableTarget
    Properties: {ResourceId: !Sub "service/c/${Shop.Outputs.Name}", MinCapacity: 3, MaxCapacity: 9}`

const exportingTemplate = `
Resources:
  Group: {Type: "AWS::ElasticLoadBalancingV2::TargetGroup", Properties: {HealthCheckIntervalSeconds: 11}}
  Balancer: {Type: "AWS::ElasticLoadBalancingV2::LoadBalancer", Properties: {LoadBalancerAttributes: [{Key: idle_timeout.timeout_seconds, Value: 90}]}}
Outputs: {Group: {Value: !Ref Group, Export: {Name: shop-group}}}`

func TestStacksNestAndImport(t *testing.T) {
	r := mustImport(t, Options{}, writeDirectory(t, "main.yaml", nestingTemplate, "service.yaml", serviceTemplate, "network.yaml", exportingTemplate,
		"other.yaml", `Resources: {Balancer: {Type: "AWS::ElasticLoadBalancingV2::LoadBalancer"}}`))
	r.assertValues(t, 0, `
		service.Shop-Service.cpu = 2048
		service.Shop-Service.max_tasks = 9
		service.Shop-Service.load_balancer.health_check_interval = "11s"
		service.Shop-Service.load_balancer.idle_timeout = "90s"
		service.Admin-Service.cpu = 256`)
	if r.assertNotes(t, "nested stack Absent"); len(r.Services) != 2 {
		t.Errorf("services %v", r.Services)
	}
}

func TestCyclicAndExponentialStacksAreRejected(t *testing.T) {
	assertImportError(t, "nested deeper", Options{}, writeDirectory(t, "a.yaml", `
Resources: {S: {Type: "AWS::ECS::Service", Properties: {ServiceName: !ImportValue a}}}
Outputs: {A: {Value: !ImportValue a, Export: {Name: a}}}`))
	var files []string
	for i := range 30 {
		files = append(files, fmt.Sprint(i, ".yaml"), fmt.Sprintf(`Resources: {A: &a {Type: "AWS::CloudFormation::Stack", Properties: {TemplateURL: %d.yaml}}, B: *a}`, i+1))
	}
	assertImportError(t, "expand to more than", Options{}, writeDirectory(t, files...))
}

func TestParameterFiles(t *testing.T) {
	r := mustImport(t, Options{}, writeDirectory(t, "a.stack.yml", serviceTemplate, "a.params.json", `{"Parameters": {"Cpu": "512"}, "Tags": {}}`,
		"b.stack.yml", serviceTemplate, "c/template.yml", serviceTemplate, "c/values.json", `["Cpu=4096"]`))
	r.assertValues(t, 0, `
		service.a-Service.cpu = 512
		service.b-Service.cpu = 256
		service.template-Service.cpu = 4096`)
	assertImportError(t, "give the parameter Cpu different values", Options{}, writeDirectory(t, "t.yml", serviceTemplate, "prod.json", `["Cpu=4096"]`, "staging.json", `["Cpu=512"]`))
}

func TestMemoryOfContainers(t *testing.T) {
	for containers, expected := range map[string]string{
		`{Name: nginx, Memory: 128}, {Name: app, MemoryReservation: 1024}`:               ".memory = 2304\n.memory_reservation = 1152",
		`{Name: nginx, MemoryReservation: 64}, {Name: app, Memory: 1024}`:                ".memory = 1088\n.memory_reservation =",
		`{Name: nginx, Memory: 128}, {Name: app, Memory: 2048, MemoryReservation: 1024}`: ".memory = 2176\n.memory_reservation = 1152",
	} {
		mustImport(t, Options{}, writeFile(t, "t.yaml", strings.Replace(serviceTemplate, "Cpu: !Ref Cpu", "ContainerDefinitions: ["+containers+"]", 1))).assertValues(t, 0, expected)
	}
}

func TestOneNameInTwoClusters(t *testing.T) {
	path := writeFile(t, "a.json", `{"ScalableTargets": [{"ResourceId": "service/prod/web", "MinCapacity": 5, "MaxCapacity": 50},
		{"ResourceId": "service/staging/web", "MinCapacity": 1, "MaxCapacity": 2}], "ScalingActivities": [
		{"ActivityId": "1", "ResourceId": "service/prod/web", "Description": "Setting desired count to 7.", "StartTime": 1772452800},
		{"ActivityId": "2", "ResourceId": "service/staging/web", "Description": "Setting desired count to 2.", "StartTime": 1772452900}]}`)
	mustImport(t, Options{}, path).assertValues(t, 0, "service.prod-web.max_tasks = 50\nservice.staging-web.max_tasks = 2")
	inventory, _ := aws.ReadInventory(t.Context(), inputfile.OS, []repository.File{{Path: path}}, aws.Options{})
	if actual, err := inventory.ListActivities("prod-web"); err != nil || len(actual) != 1 || actual[0].DesiredCount != 7 {
		t.Errorf("actual %v, %v", actual, err)
	}
	if actual, err := inventory.ListActivities("web"); err == nil {
		t.Errorf("the clusters were mixed: %v", actual)
	}
}

func TestCLIOutputWithoutTheService(t *testing.T) {
	paths, _ := filepath.Glob("testdata/aws-cli/describe-[at]*")
	scaling, _ := filepath.Glob("testdata/aws-cli/describe-sc*")
	mustImport(t, Options{}, append(paths, scaling...)...).assertValues(t, 0, `
		service.storefront-web.workers = 2
		.load_balancer.health_check_interval = "15s"
		.load_balancer.deregistration_delay = "30s"`)
}

func TestCDKPolicyIsNamedByConstructID(t *testing.T) {
	mustImport(t, Options{}, writeEditedTestdata(t, "cloudformation.yaml", "requests-target", "ShopWebServiceTaskCountTargetRequests788379B5")).assertValues(t, 0, "policy.Requests.target = 1500")
}

// As Terraform plans an alarm whose action is a local value, beside one that notifies a new topic.
func TestAlarmThatAPlanDoesNotLink(t *testing.T) {
	var values, changes, config []string
	add := func(kind, name, known, unknown, expressions string) {
		head := fmt.Sprintf(`{"address": "%s.%s", "type": %[1]q, "name": %[2]q, `, kind, name)
		values, changes = append(values, head+`"values": {`+known+"}}"), append(changes, head+`"change": {"after_unknown": {`+unknown+"}}}")
		config = append(config, head+`"expressions": {`+expressions+"}}")
	}
	for name, step := range map[string]string{"out": `"metric_interval_lower_bound": "0", "scaling_adjustment": 2`, "in": `"metric_interval_upper_bound": "0", "scaling_adjustment": -1`} {
		add("aws_appautoscaling_policy", name, `"resource_id": "service/c/web", "step_scaling_policy_configuration": [{"step_adjustment": [{`+step+`}]}]`, "", "")
	}
	for _, a := range [][4]string{{"high", "Greater", "70", "local.out"}, {"page", "Greater", "95", "aws_sns_topic.page.arn"}, {"low", "Less", "20", "local.in"}, {"lower", "Less", "5", "local.other"}} {
		add("aws_cloudwatch_metric_alarm", a[0], fmt.Sprintf(`"comparison_operator": "%sThanOrEqualToThreshold", "threshold": %s, "namespace": "AWS/ECS",
			"metric_name": "CPUUtilization", "statistic": "Average", "dimensions": {"ServiceName": "web"}`, a[1], a[2]),
			`"alarm_actions": true`, fmt.Sprintf(`"alarm_actions": {"references": [%q]}`, a[3]))
	}
	r := mustImport(t, Options{}, writeFile(t, "plan.json", fmt.Sprintf(`{"format_version": "1.2", "planned_values": {"root_module": {"resources": [%s]}},
		"resource_changes": [%s], "configuration": {"root_module": {"resources": [%s]}}}`, strings.Join(values, ","), strings.Join(changes, ","), strings.Join(config, ","))))
	r.assertValues(t, 0, ".policies = [\"out\"]\npolicy.out.steps = [{ above = 70, change = 2 }]")
	r.assertNotes(t, `alarm "high" in plan.json runs the policy "out"`, `policy "in" in plan.json, because the plan does not show`)
}

// buildMetricsCSV returns a series with the given column name that increases by step each minute.
func buildMetricsCSV(name string, step float64) string {
	text := "time," + name + "\n"
	for minute := range 30 {
		text += fmt.Sprintf("2026-03-02 12:%02d,%g\n", minute, step*float64(minute+1))
	}
	return text
}

func TestMetricsOfAnotherServiceAreNotMixedIn(t *testing.T) {
	tasks := strings.ReplaceAll(buildMetricsCSV("tasks", 0), ",0", ",2")
	dir := writeDirectory(t, "targets.json", `{"ScalableTargets": [{"ResourceId": "service/c/shop"}, {"ResourceId": "service/c/admin"}]}`,
		"admin-cpu.csv", buildMetricsCSV("cpu", 1), "shop-cpu.csv", buildMetricsCSV("cpu", 2), "requests.csv", buildMetricsCSV("requests", 120), "tasks.csv", tasks)
	shop := Options{Services: []string{"shop"}}
	mustImport(t, shop, dir).assertValues(t, 0, `service.shop.endpoint.request.cpu = "20ms"`) // 2% of a vCPU for each request a second
	os.Rename(filepath.Join(dir, "admin-cpu.csv"), filepath.Join(dir, "database-cpu.csv"))
	mustImport(t, shop, dir).assertNotes(t, "Not calibrated", "different values")
}

func TestRecordingErrorsAreReported(t *testing.T) {
	assertImportError(t, `m.csv:3: "#DIV/0!"`, Options{}, writeFile(t, "m.csv", "time,requests,cpu\n2026-03-02 12:00,60,5\n2026-03-02 12:01,60,#DIV/0!\n2026-03-02 12:02,60,5\n"))
	assertImportError(t, "2030", Options{Traffic: series.Options{From: "2030-01-01"}}, "testdata/lograge.log")
}

func TestALBLogPathOmitsAccountNumber(t *testing.T) {
	log, _ := os.ReadFile("testdata/alb.log")
	dir := writeDirectory(t, "logs/AWSLogs/123456789012/123456789012_a.log", string(log))
	mustImport(t, Options{OutputDirectory: dir}, "testdata/aws-cli", dir).assertValues(t, 0, `.traffic.file = "logs/AWSLogs"`)
}

func TestTrafficPathIsRelativeAndHasNoAccount(t *testing.T) {
	traffic := string(readTestdata(t, "get-metric-data.json"))
	directory := writeDirectory(t, "123456789012/m.json", traffic, "m-202603021200.json", traffic, "m-202603031200.json", traffic)
	t.Chdir(directory)
	for path, expected := range map[string]string{"123456789012/m.json": "ACCOUNT/m.json", "m-202603021200.json": "m-202603021200.json"} {
		r := mustImport(t, Options{}, filepath.Join(directory, path))
		if r.assertValues(t, 0, fmt.Sprintf(".traffic.file = %q", expected)); strings.Contains(r.Scenario, directory) {
			t.Errorf("the scenario contains %s:\n%s", directory, r.Scenario)
		}
	}
}
