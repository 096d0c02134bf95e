package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ecssim/ecssim/scenarios"
)

// importResult is the output of Import, and the variants that it loads as.
type importResult struct {
	*Result
	variants []scenarios.Variant
}

func mustImport(t *testing.T, opt Options, paths ...string) importResult {
	t.Helper()
	imported, err := Import(t.Context(), paths, opt)
	if err != nil {
		t.Fatal(err)
	}
	scenario, err := scenarios.Parse("imported.toml", opt.OutputDirectory, []byte(imported.Scenario), scenarios.Options{})
	if err != nil {
		t.Fatalf("%v\n%s", err, imported.Scenario)
	}
	for _, secret := range []string{"hunter2", "123456789012", "DATABASE_PASSWORD", "SECRET_KEY_BASE"} {
		if strings.Contains(imported.Scenario+strings.Join(imported.Notes, " "), secret) {
			t.Errorf("the output contains %s:\n%s", secret, imported.Scenario)
		}
	}
	return importResult{imported, scenario.Variants}
}

// assertValues checks lines of "path = value" in a variant. A path that starts with a dot is under the first service.
func (r importResult) assertValues(t *testing.T, variant int, lines string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		path, expected, _ := strings.Cut(strings.TrimSpace(line), " =")
		if path[0] == '.' {
			path = scenarios.Path("service", r.Services[0]) + path
		}
		if actual := r.variants[variant].GetValueText(path); actual != strings.TrimSpace(expected) {
			t.Errorf("%s is %s, expected%s", path, actual, expected)
		}
	}
}

func (r importResult) assertNotes(t *testing.T, expectedTexts ...string) {
	t.Helper()
	for _, expected := range expectedTexts {
		if !slices.ContainsFunc(r.Notes, func(note string) bool { return strings.Contains(note, expected) }) {
			t.Errorf("no note says %q:\n%s", expected, strings.Join(r.Notes, "\n"))
		}
	}
}

func writeFile(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// writeEditedTestdata copies a testdata file with the given old, new pairs replaced, and returns the copy's path.
func writeEditedTestdata(t testing.TB, name string, oldNew ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return writeFile(t, filepath.Base(name), strings.NewReplacer(oldNew...).Replace(string(text)))
}

const expectedStorefrontValues = `
	service.storefront-web.cpu = 1024
	.memory = 2048
	.workers = 2
	.threads = 5
	.tasks = 4
	.min_tasks = 2
	.max_tasks = 12
	.stop_timeout = "45s"
	.minimum_healthy_percent = 100
	.maximum_percent = 200
	.load_balancer.algorithm = "round_robin"
	.load_balancer.deregistration_delay = "30s"
	.load_balancer.health_check_interval = "15s"
	.load_balancer.health_check_timeout = "5s"
	.load_balancer.healthy_threshold = 2
	.load_balancer.unhealthy_threshold = 3
	.load_balancer.health_check_grace_period = "90s"
	policy.cpu-target.target = 55
	policy.cpu-target.scale_out_cooldown = "60s"
	policy.cpu-target.scale_in_cooldown = "5m"
	policy.weekday-morning.schedule = "cron(30 7 ? * MON-FRI *)"
	policy.weekday-morning.timezone = "Europe/London"
	policy.weekday-morning.min_tasks = 4
	policy.weekday-morning.max_tasks =`

func TestCLIOutput(t *testing.T) {
	r := mustImport(t, Options{}, "testdata/aws-cli")
	r.assertValues(t, 0, expectedStorefrontValues+`
		.policies = ["cpu-target", "cpu-burst", "weekday-morning"]
		policy.cpu-burst.steps = [{ above = 80, change = 2 }, { above = 90, change = 4 }]
		policy.cpu-burst.evaluation_periods = 2
		policy.cpu-burst.cooldown = "2m"`)
	r.assertNotes(t, "stays at 4", "config/database.yml", "placeholder traffic")
}

func TestPlanImportsAsBaseAndVariant(t *testing.T) {
	r := mustImport(t, Options{}, "testdata/terraform-plan.json")
	r.assertValues(t, 0, expectedStorefrontValues+"\n"+`.policies = ["cpu-target", "weekday-morning"]`)
	r.assertValues(t, 1, `
		.policies = ["cpu-target", "latency-out", "weekday-morning"]
		policy.cpu-target.target = 45
		policy.cpu-target.scale_in_cooldown = "10m"
		policy.latency-out.metric = "latency_p95"
		policy.latency-out.steps = [{ above = 0.8, change = 1 }, { above = 1.3, change = 3 }]
		policy.latency-out.evaluation_periods = 3
		policy.latency-out.datapoints_to_alarm = 2
		policy.latency-out.treat_missing_data = "not_breaching"
		policy.latency-out.cooldown = "90s"`)
}

func TestPlanBesideCLIOutputIsOneService(t *testing.T) {
	r := mustImport(t, Options{}, "testdata/aws-cli", "testdata/terraform-plan.json")
	if len(r.Services) != 1 {
		t.Fatalf("services %v", r.Services)
	}
	r.assertValues(t, 0, `.policies = ["cpu-target", "cpu-burst", "weekday-morning"]`)
	r.assertValues(t, 1, "policy.cpu-target.target = 45")
}

func TestTemplateBesideCLIOutputIsOneService(t *testing.T) {
	r := mustImport(t, Options{}, writeEditedTestdata(t, "cloudformation.yaml", "catalogue-web-${Stage}", "storefront-web"), "testdata/aws-cli")
	r.assertValues(t, 0, expectedStorefrontValues+"\n"+`.policies = ["cpu-target", "cpu-burst", "weekday-morning"]`)
	r.assertNotes(t, "describes it too")
}

func TestPlanThatRemovesAPolicy(t *testing.T) {
	state := func(policies string) string {
		return `{"root_module": {"resources": [` + policies + `{"address": "t", "type": "aws_appautoscaling_target",
			"values": {"resource_id": "service/c/web", "min_capacity": 1, "max_capacity": 4}}]}}`
	}
	r := mustImport(t, Options{}, writeFile(t, "plan.json", `{"format_version": "1.2", "planned_values": `+state("")+`, "prior_state": {"values": `+
		state(`{"address": "p", "type": "aws_appautoscaling_policy", "values": {"name": "cpu", "resource_id": "service/c/web",
			"target_tracking_scaling_policy_configuration": [{"target_value": 50, "scale_in_cooldown": null,
			"predefined_metric_specification": [{"predefined_metric_type": "ECSServiceAverageCPUUtilization"}]}]}},`)+`}}`))
	r.assertValues(t, 0, `policy.cpu.scale_in_cooldown = "0s"`)
	r.assertNotes(t, "what Terraform sends")
	if actual := r.variants[1].Config.Services[0].Policies; len(actual) != 0 {
		t.Errorf("the planned variant still has %v", actual)
	}
}

func TestRawState(t *testing.T) {
	r := mustImport(t, Options{}, writeFile(t, "terraform.tfstate", `{"version": 4, "terraform_version": "1.9.0", "resources": [
		{"mode": "data", "type": "aws_ecs_service", "name": "other", "instances": [{"attributes": {"name": "other"}}]},
		{"mode": "managed", "type": "aws_ecs_service", "name": "s", "instances": [{"attributes": {"name": "jobs", "desired_count": 3, "task_definition": "jobs:7",
			"capacity_provider_strategy": [{"capacity_provider": "FARGATE", "base": 1, "weight": 1}, {"capacity_provider": "FARGATE_SPOT", "weight": 3}]}}]},
		{"mode": "managed", "type": "aws_ecs_task_definition", "name": "d", "instances": [{"attributes": {"family": "jobs", "revision": 7,
			"cpu": "0.5 vCPU", "memory": "1 GB", "container_definitions": "[{\"name\": \"a\", \"command\": [\"sidekiq\", \"-c\", \"12\"]}]"}}]}]}`))
	r.assertValues(t, 0, `
		service.jobs.kind = "worker"
		.cpu = 512
		.memory = 1024
		.tasks = 3
		.threads = 12
		.price.spot_share = 0.75
		.price.spot_base = 1`)
}

func TestTemplate(t *testing.T) {
	const commonValues = `
		.threads = 3
		.max_tasks = 16
		.load_balancer.algorithm = "least_outstanding_requests"
		.load_balancer.deregistration_delay = "20s"
		.load_balancer.health_check_interval = "10s"
		.load_balancer.healthy_threshold = 3
		.load_balancer.health_check_grace_period = "2m"
		policy.requests-target.metric = "requests_per_target"
		policy.requests-target.target = 1500
		policy.requests-target.scale_in_cooldown = "5m"
		policy.evening-up.min_tasks = 6`
	r := mustImport(t, Options{}, "testdata/cloudformation.yaml")
	r.assertValues(t, 0, commonValues+`
		service.catalogue-web-production.cpu = 2048
		.workers = 2
		.min_tasks = 3
		policy.cpu-burst.comparison = ">"
		policy.cpu-burst.min_adjustment_magnitude = 2
		policy.cpu-burst.steps = [{ above = 75, change = "+25%" }, { above = 90, change = "+100%" }]`)
	r.assertNotes(t, "ClusterName, MaxTasks, Stage", "300 s for each cooldown")

	staging := commonValues + `
		service.catalogue-web-staging.cpu = 512
		.workers = 1
		.min_tasks = 1
		.policies = ["requests-target", "evening-up", "evening-down"]`
	mustImport(t, Options{Parameters: map[string]string{"Stage": "staging"}}, "testdata/cloudformation.yaml").assertValues(t, 0, staging)
	file := writeFile(t, "parameters.json", `[{"ParameterKey": "Stage", "ParameterValue": "staging"}]`)
	mustImport(t, Options{}, "testdata/cloudformation.yaml", file).assertValues(t, 0, staging)
}

func TestUnsupportedValuesAreNoted(t *testing.T) {
	for name, c := range map[string]struct{ old, new, note string }{
		"no default":       {"    Default: 16\n", "", "--parameter MaxTasks=VALUE"},
		"secret parameter": {"    Default: 16\n", "    Default: hunter2\n    NoEcho: true\n", "secret parameter MaxTasks"},
		"secret threads":   {"Value: 3\n", "Value: hunter2\n", "RAILS_MAX_THREADS"},
		"looked up":        {`Threshold: "75"`, `Threshold: "{{resolve:ssm:hunter2}}"`, "Threshold is not known"},
		"no alarm":         {"- !Ref BurstPolicy", "- arn:aws:sns:eu-west-1:123456789012:page", "no alarm in the files runs it"},
		"another metric":   {"MetricName: CPUUtilization", "MetricName: GPUUtilization", "no metric for AWS/ECS GPUUtilization"},
		"wrong namespace":  {"ServiceNamespace: ecs", "ServiceNamespace: ecs.", "ServiceNamespace is not ecs"},
		"whole cluster":    {"        - {Name: ServiceName, Value: !GetAtt Service.Name}\n", "", "whole cluster"},
		"bad schedule":     {"cron(0 22 * * ? *)", "cron(0 22 * * *)", `"evening-down"`},
		"beyond a limit":   {"HealthyThresholdCount: 3", "HealthyThresholdCount: 30", "healthy_threshold, which is outside the scenario's range"},
		"account in name":  {"catalogue-web-${Stage}", "web-123456789012", "web-ACCOUNT"},
	} {
		t.Run(name, func(t *testing.T) {
			mustImport(t, Options{}, writeEditedTestdata(t, "cloudformation.yaml", c.old, c.new)).assertNotes(t, c.note)
		})
	}
}

// A scale-in step with a lower bound of 0, run while the alarm is OK, can never match. It must stay so.
func TestOKActionKeepsItsStepBounds(t *testing.T) {
	r := mustImport(t, Options{}, writeEditedTestdata(t, "cloudformation.yaml", "AlarmActions", "OKActions", "ScalingAdjustment: 25", "ScalingAdjustment: -25"))
	alarm := r.variants[0].Config.Services[0].Policies[1].Step.BuildAlarms()[0]
	if _, matched := alarm.FindInterval(10); !alarm.OnOK || alarm.Comparison != ">" || alarm.Threshold != 75 || matched {
		t.Errorf("actual %+v", alarm)
	}
}

func TestNamesAreEscaped(t *testing.T) {
	r := mustImport(t, Options{}, writeEditedTestdata(t, "cloudformation.yaml",
		"!Sub catalogue-web-${Stage}", `"a.b\"]\nseed = 7 # 東京"`, "cpu-burst", `"x'\n[slo]"`))
	s := r.variants[0].Config.Services[0]
	if s.Name != `a.b"] seed = 7 # 東京` || s.Policies[1].Name != "x' [slo]" || r.variants[0].Config.Seed != 1 || s.SLO != nil {
		t.Errorf("actual %q and %q", s.Name, s.Policies[1].Name)
	}
}

func TestTwoServicesWithPoliciesOfOneName(t *testing.T) {
	other := writeEditedTestdata(t, "cloudformation.yaml", "catalogue-web-", "search-", "TargetValue: 1500", "TargetValue: 900")
	r := mustImport(t, Options{}, "testdata/cloudformation.yaml", other)
	r.assertValues(t, 0, `
		policy.requests-target.target = 1500
		policy.search-production-requests-target.target = 900
		service.search-production.policies = ["search-production-requests-target", "cpu-burst", "evening-up", "evening-down"]`)
	if r = mustImport(t, Options{Services: []string{"search-production"}}, "testdata/cloudformation.yaml", other); len(r.Services) != 1 {
		t.Errorf("--service kept %v", r.Services)
	}
}

func TestTrafficAndEndpointsAreFound(t *testing.T) {
	for file, expected := range map[string]float64{"get-metric-data.json": 276000, "alb.log": 110, "lograge.log": 120} {
		r := mustImport(t, Options{OutputDirectory: t.TempDir()}, "testdata/aws-cli", "testdata/"+file)
		s, total := r.variants[0].Config.Services[0], 0.0
		for _, rate := range s.Traffic.Rates {
			total += rate * s.Traffic.Period.Seconds()
		}
		if total < expected-0.01 || total > expected+0.01 || (len(s.Endpoints) == 4) != (file == "lograge.log") {
			t.Errorf("%s: %v requests to %d endpoints, expected %v", file, total, len(s.Endpoints), expected)
		}
	}
}

func TestInvalidInputErrors(t *testing.T) {
	aliasExpansion := "Resources:\n  a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for _, n := range "123456789" {
		before := "*a" + string(n-1)
		aliasExpansion += "  a" + string(n) + ": &a" + string(n) + " [" + strings.Repeat(before+", ", 9) + before + "]\n"
	}
	subExpansion := "x"
	for range 40 {
		subExpansion = `{"Fn::Sub": ["${a}${a}${a}${a}", {"a": ` + subExpansion + `}]}`
		if len(subExpansion) > 1000 {
			break
		}
	}
	service := func(properties string) string {
		return writeFile(t, "t.yaml", "Resources: {S: {Type: 'AWS::ECS::Service', Properties: "+properties+"}}")
	}
	template := func(old, new string) string { return writeEditedTestdata(t, "cloudformation.yaml", old, new) }
	for expected, path := range map[string]string{
		"no such file":                      "testdata/absent",
		"is empty":                          writeFile(t, "a.json", "\n"),
		"binary":                            writeFile(t, "a.bin", "\x00\x01\x02"),
		"main.tf:1: not valid HCL":          writeFile(t, "main.tf", `resource "aws_ecs_service" "b" {`),
		"holds no state or plan":            writeFile(t, "a.json", `{"format_version": "1.0"}`),
		"not a file that ecssim reads":      writeFile(t, "a.json", `{"Buckets": []}`),
		"found no ECS service":              "testdata/aws-cli/describe-alarms.json",
		"a.json:2: not valid JSON":          writeFile(t, "a.json", "{\"services\": [\n}"),
		"is truncated":                      writeFile(t, "a.json", `{"services": [{"serviceName": "a"`),
		"limit of 100 levels":               writeFile(t, "a.json", strings.Repeat("[", 5000)),
		"a.yaml:1: is nested deeper":        writeFile(t, "a.yaml", "Resources: &a {b: *a}"),
		"limit of 3000000 values":           writeFile(t, "a.yaml", aliasExpansion),
		"expand to more than":               service("{ServiceName: " + subExpansion + "}"),
		"Fn::If needs 3 arguments":          service("{ServiceName: !If [a]}"),
		"IsProduction depends on itself":    template("!Equals [!Ref Stage, production]", "!Not [!Condition IsProduction]"),
		":92: MinCapacity of scalable":      template("!If [IsProduction, 3, 1]", "17"),
		"MaxCapacity of scalable target":    template("Default: 16", "Default: -1"),
		"TargetValue of policy":             template("TargetValue: 1500", "TargetValue: .nan"),
		"not valid YAML: an alias":          template("hunter2-example", "*hunter2"),
		"Cooldown of policy \"cpu-burst\":": template("  Cooldown: 60", "  Cooldown: hunter2"),
	} {
		if _, err := Import(t.Context(), []string{path}, Options{}); err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("actual %v, expected %q", err, expected)
		}
	}
	for expected, parameters := range map[string]map[string]string{"no template has": {"Stag": "a"}, "AllowedValues": {"Stage": "test"}} {
		if _, err := Import(t.Context(), []string{"testdata/cloudformation.yaml"}, Options{Parameters: parameters}); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("actual %v, expected %q", err, expected)
		}
	}
}

// FuzzImport checks that any input yields an error or a scenario that loads.
func FuzzImport(f *testing.F) {
	cli, _ := filepath.Glob("testdata/aws-cli/*")
	var all []byte
	for _, path := range append(cli, "testdata/cloudformation.yaml", "testdata/terraform-plan.json", "testdata/modules-plan.json") {
		text, _ := os.ReadFile(path)
		if path[len(path)-1] == 'n' {
			text = []byte(strings.Join(strings.Fields(string(text)), " "))
		}
		if slices.Contains(cli, path) {
			all = append(all, text...)
		} else {
			f.Add(text)
		}
	}
	f.Add(all)
	f.Add([]byte(serviceTemplate + "\n---" + nestingTemplate + "\n---" + exportingTemplate + "\n---\n[Cpu=512]"))
	path := filepath.Join(f.TempDir(), "input")
	f.Fuzz(func(t *testing.T, text []byte) {
		os.WriteFile(path, text, 0o666)
		if imported, err := Import(t.Context(), []string{path}, Options{}); err == nil {
			if _, err := scenarios.Parse("fuzz", "", []byte(imported.Scenario), scenarios.Options{}); err != nil {
				t.Errorf("%v\n%s", err, imported.Scenario)
			}
		}
	})
}

func TestHealthCheckPathOfTargetGroupIsExcludedFromLog(t *testing.T) {
	var log strings.Builder
	for second := range 60 {
		for _, request := range []string{"path=/items controller=Items action=index", "path=/ops/alive controller=Ops action=alive"} {
			fmt.Fprintf(&log, "I, [2026-03-02T12:00:%02d.000000 #1]  INFO -- : method=GET %s status=200 duration=80.0 db=10.0\n", second, request)
		}
	}
	template := writeEditedTestdata(t, "dropped-attributes.yaml", "Protocol: HTTP", "HealthCheckPath: /ops/alive")
	r := mustImport(t, Options{}, template, writeFile(t, "production.log", log.String()))
	r.assertValues(t, 0, `.traffic.health_check_path = "/ops/alive"`)
	if endpoints := r.variants[0].Config.Services[0].Endpoints; len(endpoints) != 1 {
		t.Errorf("%d endpoints, expected only Items#index:\n%s", len(endpoints), r.Scenario)
	}
}

func TestTrafficPathOmitsUserName(t *testing.T) {
	template, _ := filepath.Abs("testdata/cloudformation.yaml")
	requests := writeFile(t, "requests.csv", "time,requests\n2026-03-02 12:00,600\n2026-03-02 12:01,600\n")
	t.Setenv("HOME", filepath.Dir(requests))
	t.Setenv("USERPROFILE", filepath.Dir(requests))
	t.Chdir(t.TempDir())
	mustImport(t, Options{}, template, requests).assertLines(t, `file = "~/requests.csv"`)
}

func TestRegionIsRead(t *testing.T) {
	const service = "resource \"aws_ecs_service\" \"web\" { name = \"web\" }\n"
	for expected, repository := range map[string]files{
		`"sa-east-1" # read: main.tf:1`:            {"main.tf": "provider \"aws\" { region = \"sa-east-1\" }\nmodule \"a\" { source = \"./a\" }", "a/main.tf": service},
		`"eu-west-2" # read: service.json:1`:       {"service.json": `{"services": [{"serviceName": "web", "serviceArn": "arn:aws:ecs:eu-west-2:123456789012:service/c/web"}]}`},
		`"ap-northeast-1" # read: ecspresso.yml:2`: {"ecspresso.yml": "service: web\nregion: ap-northeast-1\ntask_definition: task.json", "task.json": `{"containerDefinitions": []}`},
	} {
		enterRepository(t, repository)
		mustImport(t, Options{}, ".").assertLines(t, "region = "+expected)
	}
}

func TestTopLevelKeyOverridesTheImportedRegion(t *testing.T) {
	enterRepository(t, files{"services.json": `{"services": [
		{"serviceName": "a", "serviceArn": "arn:aws:ecs:eu-west-2:123456789012:service/c/a"},
		{"serviceName": "b", "serviceArn": "arn:aws:ecs:eu-west-2:123456789012:service/c/b"},
		{"serviceName": "c", "serviceArn": "arn:aws:ecs:sa-east-1:123456789012:service/c/c"}]}`})
	scenario, err := scenarios.Parse("import", "", []byte(mustImport(t, Options{}, ".").Scenario), scenarios.Options{})
	if err != nil {
		t.Fatal(err)
	}
	imported := scenario.Variants[0]
	changed, err := imported.With(scenarios.Set("us-east-1", "price", "region"))
	if err != nil {
		t.Fatal(err)
	}
	for i, expected := range []bool{true, true, false} {
		if actual := changed.Config.Services[i].Price != imported.Config.Services[i].Price; actual != expected {
			t.Errorf("service %d: the price changed: %v, expected %v", i, actual, expected)
		}
	}
}

func TestDisabledKeepAliveIsRead(t *testing.T) {
	enterRepository(t, files{"config/puma.rb": "threads 5, 5\nenable_keep_alives(false) if respond_to?(:enable_keep_alives)"})
	mustImport(t, Options{}, ".").assertLines(t, "keep_alive = false # read: config/puma.rb:2")
}

func TestFilesTogetherAreLimited(t *testing.T) {
	template := "Resources: {S: {Type: 'AWS::ECS::Service'}}\nMetadata:\n  a0: &a0 [1, 1, 1, 1, 1, 1, 1, 1, 1, 1]\n"
	for level := 1; level <= 5; level++ { // 1.2 million values
		template += fmt.Sprintf("  a%d: &a%[1]d [%s]\n", level, strings.Repeat(fmt.Sprintf("*a%d, ", level-1), 10))
	}
	enterRepository(t, files{"a.yaml": template, "b.yaml": template, "c.yaml": template})
	assertImportFails(t, "c.yaml: with the files before it, exceeds the limit", ".")
}

func TestUnreadableInputIsNotSkippedSilently(t *testing.T) {
	const parameters = "// staging\n" + `[{"ParameterKey": "Stage", "ParameterValue": "staging"}]`
	enterRepository(t, files{"stack.yaml": serviceTemplate, "parameters.json": parameters})
	mustImport(t, Options{}, ".").assertNotes(t, "parameters at parameters.json:1")
	assertImportFails(t, "parameters.json:1: not valid JSON", filepath.Dir(writeFile(t, "parameters.json", parameters)))
	log := writeFile(t, "production.log", "method=GET path=/items controller=Items action=index status=200 duration=80.0 db=10.0\n")
	mustImport(t, Options{}, log).assertNotes(t, "Not used as traffic: production.log:1: the request has no timestamp")
}
