package exporter

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"pgregory.net/rapid"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/internal/importer"
	"github.com/ecssim/ecssim/internal/proptest"
	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

func loadConfig(t *testing.T, text string) sim.Config {
	t.Helper()
	return loadVariant(t, text).Config
}

func loadVariant(t *testing.T, text string) scenarios.Variant {
	t.Helper()
	scenario, err := scenarios.Parse("test.toml", "", []byte(text), scenarios.Options{Incomplete: true})
	if err != nil {
		t.Fatal(err)
	}
	return scenario.Variants[0]
}

// importTemplate imports a CloudFormation template or Terraform source, and loads the resulting scenario.
func importTemplate(t *testing.T, fileName string, template []byte) sim.Config {
	t.Helper()
	path := filepath.Join(t.TempDir(), fileName)
	if err := os.WriteFile(path, template, 0o666); err != nil {
		t.Fatal(err)
	}
	imported, err := importer.Import(t.Context(), []string{path}, importer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return loadConfig(t, imported.Scenario)
}

func drawChoice[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "choice") }

func drawInteger(t *rapid.T, low, high int) int { return rapid.IntRange(low, high).Draw(t, "number") }

func drawCooldown(t *rapid.T) time.Duration {
	return time.Duration(drawChoice(t, 0, 45, 60, 300)) * time.Second
}

// drawMetric returns a metric, and a value that it crosses in the test's service.
func drawMetric(t *rapid.T, kind sim.Kind) (policy.Metric, float64) {
	type choice struct {
		metric policy.Metric
		level  float64
	}
	if kind == sim.Worker {
		c := drawChoice(t, choice{policy.Metric{Name: metrics.CPU}, 40}, choice{policy.Metric{Name: metrics.QueueDepth}, 20},
			choice{policy.Metric{Name: metrics.QueueAge}, 10}, choice{policy.Metric{Name: metrics.BacklogPerTask}, 5})
		return c.metric, c.level
	}
	c := drawChoice(t, choice{policy.Metric{Name: metrics.CPU}, 40}, choice{policy.Metric{Name: metrics.CPU, Statistic: metrics.Maximum}, 50},
		choice{policy.Metric{Name: metrics.Memory}, 45}, choice{policy.Metric{Name: metrics.RequestsPerTarget}, 90},
		choice{policy.Metric{Name: metrics.RequestCount}, 300}, choice{policy.Metric{Name: metrics.Latency, Statistic: "p95"}, 0.8},
		choice{policy.Metric{Name: metrics.Latency}, 0.3}, choice{policy.Metric{Name: metrics.BusyThreads}, 20})
	return c.metric, c.level
}

func drawStep(t *rapid.T, service sim.Kind) *policy.Step {
	metric, level := drawMetric(t, service)
	s := &policy.Step{Metric: metric, Cooldown: drawCooldown(t), Period: drawChoice(t, time.Minute, 20*time.Second, 2*time.Minute),
		EvaluationPeriods: drawInteger(t, 1, 3), MinAdjustmentMagnitude: drawInteger(t, 0, 2), OnOK: drawInteger(t, 0, 4) == 4,
		TreatMissingData: drawChoice(t, metrics.Missing, metrics.NotBreaching, metrics.Breaching), Aggregation: drawChoice(t, metrics.Average, metrics.Maximum)}
	s.DatapointsToAlarm = drawInteger(t, 0, s.EvaluationPeriods)
	at := func(tenths int) *float64 { return new(aws.RoundStepBound(level * (1 + float64(tenths)/10))) }
	sides := drawChoice(t, []int{1, -1}, []int{1}, []int{-1})
	exact := drawInteger(t, 0, 3) == 3 // the policy has an explicit threshold and comparison
	kind := drawChoice(t, policy.Change, policy.Percent, policy.Exact)
	if exact {
		s.Threshold, s.Comparison = at(drawChoice(t, 0, 2, -2)), drawChoice(t, metrics.GreaterThan, metrics.GreaterOrEqual, metrics.LessThan, metrics.LessOrEqual)
		kind = drawChoice(t, policy.Change, policy.Percent)
	}
	for _, sign := range sides {
		for i := range drawInteger(t, 1, 3) {
			a := policy.Adjustment{Kind: kind, Amount: sign * drawInteger(t, 0, 3) * []int{1, 30, sign}[kind]}
			if a.Above = at(1 + 3*i); sign < 0 {
				a.Above, a.Below = nil, at(-1-3*i)
			}
			if kind != policy.Exact && drawInteger(t, 0, 4) == 4 {
				a.Until = at(sign * (2 + 3*i))
			}
			s.Steps = append(s.Steps, a)
		}
		if !exact {
			kind = drawChoice(t, kind, policy.Change, policy.Percent)
		}
	}
	return s
}

func drawPolicy(t *rapid.T, name string, service sim.Kind) policy.Policy {
	p := policy.Policy{Name: name}
	switch drawInteger(t, 0, 3) {
	case 0, 1:
		p.Step = drawStep(t, service)
	case 2:
		metric, level := drawMetric(t, service)
		if metric == (policy.Metric{Name: metrics.CPU}) {
			metric.Resolution = drawChoice(t, 0, 20*time.Second)
		}
		p.TargetTracking = &policy.TargetTracking{Metric: metric, Target: level,
			ScaleOutCooldown: drawCooldown(t), ScaleInCooldown: drawCooldown(t), DisableScaleIn: drawInteger(t, 0, 3) == 3}
	default:
		p.Scheduled = &policy.Scheduled{MinTasks: new(drawInteger(t, 0, 6)), MaxTasks: drawChoice(t, nil, new(7)), Timezone: drawChoice(t, "", "Asia/Tokyo"),
			Schedule:  drawChoice(t, "cron(10 0,9 ? * MON *)", "rate(15 minutes)", "at(2027-01-04T00:20:00)"),
			StartTime: drawChoice(t, time.Time{}, time.Date(2027, 1, 4, 0, 5, 0, 0, time.UTC))}
	}
	return p
}

func TestExportThenImportScalesTheSame(t *testing.T) {
	base := loadConfig(t, `
		[service.app]
		min_tasks = 1
		max_tasks = 12
		tasks = 3
		traffic.points = [["0m", 1], ["5m", 9], ["15m", 9], ["16m", 1], ["45m", 1]]
		endpoint.page = { cpu = "200ms", db = "50ms" }`)
	activities := 0
	proptest.Check(t, func(rt *rapid.T) {
		config := base
		config.Services, config.Seed = slices.Clone(base.Services), uint64(drawInteger(rt, 1, 1000))
		s := &config.Services[0]
		s.Kind = drawChoice(rt, sim.Web, sim.Web, sim.Worker)
		s.MinTasks, s.MaxTasks, s.Scaling.SuspendScaleIn = drawInteger(rt, 1, 3), drawInteger(rt, 7, 12), drawInteger(rt, 0, 9) == 9
		for i := range drawInteger(rt, 1, 4) {
			s.Policies = append(s.Policies, drawPolicy(rt, fmt.Sprint(drawChoice(rt, "p", "a.b ", "${x}", "null"), i), s.Kind))
		}
		template, _, err := buildTemplate(config)
		if err != nil {
			rt.Fatal(err)
		}
		fileName, text := "scaling.tf", template.FormatTerraform()
		if drawChoice(rt, false, true) {
			fileName = "scaling.yaml"
			text, _ = template.FormatCloudFormation()
		}
		expected, _ := sim.Run(t.Context(), config)

		imported := importTemplate(t, fileName, text).Services[0]
		s.Name, s.MinTasks, s.MaxTasks, s.Policies, s.Scaling = imported.Name, imported.MinTasks, imported.MaxTasks, imported.Policies, imported.Scaling
		actual, err := sim.Run(t.Context(), config)
		if err != nil {
			rt.Fatal(err)
		}
		changes := func(r sim.Result) (all []string) {
			for _, d := range r.Services[0].Activities {
				all = append(all, fmt.Sprintln(r.Services[0].Name, d.At, d.Policy, d.From, d.To))
			}
			return all
		}
		if activities += len(changes(expected)); !reflect.DeepEqual(changes(actual), changes(expected)) {
			rt.Fatalf("activities\n%v\nexpected\n%v\n%s", changes(actual), changes(expected), text)
		}
	})
	if activities < 100 {
		t.Errorf("only %d activities were compared", activities)
	}
}

func loadEveryPolicy(t *testing.T) sim.Config {
	text, err := os.ReadFile("testdata/every-policy.toml")
	if err != nil {
		t.Fatal(err)
	}
	return loadConfig(t, string(text))
}

func TestEveryPolicyTypeRoundTrips(t *testing.T) {
	config := loadEveryPolicy(t)
	template, _, err := buildTemplate(config)
	if err != nil {
		t.Fatal(err)
	}
	text, _ := template.FormatCloudFormation()
	assertSamePolicies(t, importTemplate(t, "scaling.yaml", text), config)
	assertSamePolicies(t, importTemplate(t, "scaling.tf", template.FormatTerraform()), config)
}

func TestEveryMetricRoundTrips(t *testing.T) {
	for _, info := range metrics.ListMetrics() {
		kind := sim.Web
		if !info.Web || info.JobQueue {
			kind = sim.Worker
		}
		config := loadConfig(t, fmt.Sprintf(`
service.app = { kind = %q, min_tasks = 1, max_tasks = 4, policies = ["p"] }
policy.p = { type = "step", metric = %q, steps = [{ above = 20, change = 1 }] }`, kind, info.Name))
		template, _, err := buildTemplate(config)
		if err != nil {
			t.Fatalf("%s: %v", info.Name, err)
		}
		policies := importTemplate(t, "scaling.tf", template.FormatTerraform()).Services[0].Policies
		if len(policies) != 1 || policies[0].Describe() != config.Services[0].Policies[0].Describe() {
			t.Errorf("%s: imported policies are %+v, expected the exported one", info.Name, policies)
		}
	}
}

func assertSamePolicies(t *testing.T, imported, config sim.Config) {
	t.Helper()
	// Terraform's resources have no order.
	describePolicies := func(config sim.Config) (all []string) {
		for _, s := range config.Services {
			for _, p := range s.Policies {
				all = append(all, fmt.Sprintln(s.Name, s.Kind, p.Name, p.Describe()))
			}
		}
		return slices.Sorted(slices.Values(all))
	}
	if actual, expected := describePolicies(imported), describePolicies(config); !slices.Equal(actual, expected) {
		t.Errorf("actual\n%v\nexpected\n%v", actual, expected)
	}
}

// provider-arguments.txt has the names in version 6.46 of the AWS provider, from `terraform providers schema -json`.
func TestTerraformArgumentsExistInProviderSchema(t *testing.T) {
	names, err := os.ReadFile("testdata/provider-arguments.txt")
	template, _, exportErr := buildTemplate(loadEveryPolicy(t))
	if err != nil || exportErr != nil {
		t.Fatal(err, exportErr)
	}
	file, diagnostics := hclsyntax.ParseConfig(template.FormatTerraform(), "scaling.tf", hcl.InitialPos)
	if diagnostics.HasErrors() {
		t.Fatal(diagnostics)
	}
	var check func(path string, body *hclsyntax.Body)
	check = func(path string, body *hclsyntax.Body) {
		for name := range body.Attributes {
			if !slices.Contains(strings.Fields(string(names)), path+"."+name) {
				t.Errorf("the provider has no %s.%s", path, name)
			}
		}
		for _, block := range body.Blocks {
			check(path+"."+block.Type, block.Body)
		}
	}
	for _, block := range file.Body.(*hclsyntax.Body).Blocks {
		if block.Type == "resource" {
			check(block.Labels[0], block.Body)
		}
	}
}

func TestExportedNamesAreEscaped(t *testing.T) {
	const name = `${file("secret")} %{ if } " \ !Ref X: #`
	config := loadConfig(t, fmt.Sprintf(`
		name = %[1]q
		service.%[1]q = { max_tasks = 3, policies = [%[1]q] }
		policy.%[1]q = { type = "step", metric = "cpu", steps = [{ above = 70, change = 1 }] }`, name))
	template, _, _ := buildTemplate(config)
	file, diagnostics := hclsyntax.ParseConfig(template.FormatTerraform(), "scaling.tf", hcl.InitialPos)
	found := 0
	hclsyntax.VisitAll(file.Body.(*hclsyntax.Body), func(n hclsyntax.Node) hcl.Diagnostics {
		if _, call := n.(*hclsyntax.FunctionCallExpr); call {
			t.Errorf("a name became a call at %v", n.Range())
		}
		if a, ok := n.(*hclsyntax.Attribute); ok && (a.Name == "name" || a.Name == "default") {
			if value, _ := a.Expr.Value(nil); value.AsString() == name {
				found++
			}
		}
		return nil
	})
	if diagnostics.HasErrors() || found != 2 {
		t.Errorf("%v; the name is there %d times, expected 2", diagnostics, found)
	}
	config.Services[0].Name = "web"
	template, _, _ = buildTemplate(config)
	text, _ := template.FormatCloudFormation()
	if imported := importTemplate(t, "scaling.yaml", text).Services[0]; imported.Policies[0].Name != name {
		t.Errorf("CloudFormation has the name %q", imported.Policies[0].Name)
	}
	config.Services[0].Policies[0].Name = "{{resolve:secretsmanager:db}}"
	template, _, _ = buildTemplate(config)
	if _, err := template.FormatCloudFormation(); err == nil {
		t.Error("a name became a dynamic reference")
	}
}

func TestExportFailsForInexpressiblePolicies(t *testing.T) {
	for expected, policy := range map[string]string{
		"only one AdjustmentType": `type = "step", metric = "cpu", steps = [{ above = 60, change = 1 }, { above = 80, change = "+50%" }]`,
		"leave a gap":             `type = "step", metric = "cpu", steps = [{ above = 60, until = 70, exact = 3 }]`,
		"its own forecast":        `type = "predictive", forecast = [1, 2]`,
	} {
		_, _, err := buildTemplate(loadConfig(t, `service.app = { max_tasks = 3, policies = ["p"] }`+"\npolicy.p = { "+policy+" }"))
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("actual %v, expected %q", err, expected)
		}
	}
}

func TestExportFailsForSettingsThatAWSRejects(t *testing.T) {
	text, _ := os.ReadFile("testdata/rejected-by-aws.toml")
	template, _, err := Export(loadVariant(t, string(text)))
	if template != nil || err == nil {
		t.Fatalf("template %v, error %v; expected only an error", template, err)
	}
	for _, key := range []string{"stop_timeout", "health_check_interval", "health_check_timeout", "unhealthy_threshold", "slow_start", "policies"} {
		if !strings.Contains(err.Error(), key+" = ") {
			t.Errorf("the error does not name %s:\n%v", key, err)
		}
	}
}

func TestExportHasNoAccountNumber(t *testing.T) {
	template, _, err := Export(loadVariant(t, `
		name = "prod-123456789012"
		service.web-123456789012 = { max_tasks = 3, policies = ["cpu-123456789012"] }
		policy.cpu-123456789012 = { type = "step", metric = "busy_threads", steps = [{ above = 70, change = 1 }] }`))
	if err != nil {
		t.Fatal(err)
	}
	text, _ := template.FormatCloudFormation()
	if output := string(text) + string(template.FormatTerraform()); strings.Contains(output, "123456789012") {
		t.Errorf("the output contains the account number:\n%s", output)
	}
}

func TestBacklogExpressionKeepsItsBehaviourAtZeroTasks(t *testing.T) {
	for _, expected := range []bool{false, true} {
		for _, keys := range []string{`type = "target_tracking", target = 5`, `type = "step", steps = [{ above = 1, change = 1 }]`} {
			template, _, err := Export(loadVariant(t, fmt.Sprintf(`
				service.jobs = { kind = "worker", max_tasks = 3, policies = ["p"] }
				policy.p = { metric = "backlog_per_task", no_data_at_zero_tasks = %t, %s }`, expected, keys)))
			if err != nil {
				t.Fatal(err)
			}
			text, _ := template.FormatCloudFormation()
			metric, _ := importTemplate(t, "scaling.yaml", text).Services[0].Policies[0].GetMetric()
			if metric.NoDataAtZeroTasks != expected || strings.Contains(string(template.FormatTerraform()), "FILL") == expected {
				t.Errorf("NoDataAtZeroTasks is %t, expected %t:\n%s", metric.NoDataAtZeroTasks, expected, text)
			}
		}
	}
}
