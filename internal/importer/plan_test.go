package importer

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// modules-plan.json is a real plan, less the attributes that are not read. It
// creates two services from one module with for_each. The module takes its target
// group as a variable into a dynamic block, reaches its task definition through
// a local, and has policies and alarms with for_each. An alarm outside the
// module runs one of them through an output.
func TestNewResourcesAreLinkedThroughModules(t *testing.T) {
	r := mustImport(t, Options{}, "testdata/modules-plan.json")
	r.assertValues(t, 0, `
		service.admin.workers = 2
		service.admin.max_tasks = 8
		service.admin.load_balancer.deregistration_delay = "22s"
		service.admin.policies = ["down", "up", "up-2"]
		service.shop.workers = 4
		service.shop.max_tasks = 16
		service.shop.load_balancer.deregistration_delay = "11s"
		service.shop.policies = ["down", "shop-up"]
		policy.down.steps = [{ below = 20, change = -1 }]
		policy.up.metric = "memory"
		policy.shop-up.steps = [{ above = 70, change = 1 }]`)
	r.assertNotes(t, "only task definition", "only target group", "share its cooldown")
}

func TestPlanInheritsUnknownContainers(t *testing.T) {
	state := func(task string) string {
		return `{"root_module": {"resources": [{"address": "s", "type": "aws_ecs_service", "values": {"name": "web", "task_definition": "web"}},
			{"address": "d", "type": "aws_ecs_task_definition", "values": {"family": "web", ` + task + `}}]}}`
	}
	r := mustImport(t, Options{}, writeFile(t, "plan.json", `{"format_version": "1.2", "planned_values": `+state(`"cpu": "2048"`)+
		`, "prior_state": {"values": `+state(`"cpu": "1024", "container_definitions": "[{\"command\": [\"puma\", \"-w\", \"4\", \"-t\", \"2:8\"]}]"`)+`}}`))
	r.assertValues(t, 1, `
		.cpu = 2048
		.workers = 4
		.threads = 8`)
	r.assertNotes(t, "stay as they are")
}

func TestPlanRecordsLoweredDesiredCount(t *testing.T) {
	state := func(desiredCount int) string {
		const target = `"resource_id": "service/main/web", "scalable_dimension": "ecs:service:DesiredCount", "service_namespace": "ecs"`
		return fmt.Sprintf(`{"root_module": {"resources": [
			{"address": "s", "type": "aws_ecs_service", "values": {"name": "web", "cluster": "main", "desired_count": %d}},
			{"address": "t", "type": "aws_appautoscaling_target", "values": {%s, "min_capacity": 3, "max_capacity": 20}},
			{"address": "p", "type": "aws_appautoscaling_policy", "values": {%[2]s, "name": "cpu", "policy_type": "TargetTrackingScaling",
				"target_tracking_scaling_policy_configuration": [{"target_value": 60,
					"predefined_metric_specification": [{"predefined_metric_type": "ECSServiceAverageCPUUtilization"}]}]}}]}}`, desiredCount, target)
	}
	for plannedCount, isLowered := range map[int]bool{1: true, 3: true, 10: false, 12: false} {
		r := mustImport(t, Options{}, writeFile(t, "plan.json", `{"format_version": "1.2", "planned_values": `+state(plannedCount)+`, "prior_state": {"values": `+state(10)+`}}`))
		if strings.Contains(r.Scenario, "service.web.previous_tasks = 10") != isLowered {
			t.Errorf("from 10 to %d tasks: expected previous_tasks in the plan's variant to be present=%t:\n%s", plannedCount, isLowered, r.Scenario)
		}
	}
}

// The metrics come from a simulated day that scales, so they have booting and draining tasks in them.
func TestImportRecoversTheCostOfASimulatedService(t *testing.T) {
	cfg := loadConfig(t, `
		duration = "6h"
		policy.cpu = { type = "target_tracking", metric = "cpu", target = 55 }
		[service.app]
		workers = 2
		min_tasks = 2
		max_tasks = 12
		idle_cpu = 3
		policies = ["cpu"]
		traffic.points = [["0h", 3], ["2h", 60], ["3h", 60], ["6h", 3]]
		endpoint.page = { cpu = "42ms", db = "30ms" }`)
	run, err := sim.Run(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	var csv strings.Builder
	csv.WriteString("time,RequestCount,CPUUtilization,RunningTaskCount\n")
	for _, m := range run.Services[0].Minutes {
		fmt.Fprintf(&csv, "%s,%d,%.2f,%.0f\n", cfg.Start.Add(m.At).Format(time.RFC3339), m.Requests, m.CPU, m.Tasks)
	}
	r := mustImport(t, Options{}, "testdata/aws-cli", writeFile(t, "metrics.csv", csv.String()))
	r.assertNotes(t, "Calibrated storefront-web")
	r.assertValues(t, 0, ".tasks = 2")
	s, cpu := r.variants[0].Config.Services[0], 0.0
	for _, step := range s.Endpoints[0].Steps {
		if step.Kind == sim.CPU {
			cpu += step.Mean.Seconds()
		}
	}
	if math.Abs(cpu/0.042-1) > 0.05 || math.Abs(s.IdleCPU-3) > 1 {
		t.Errorf("%v s of CPU, %v%% idle; expected 0.042 and 3", cpu, s.IdleCPU)
	}
}

func TestPlanWithMismatchedExpressions(t *testing.T) {
	const head = `{"address": "aws_ecs_service.s", "type": "aws_ecs_service", "name": "s", `
	r := mustImport(t, Options{}, writeFile(t, "plan.json", `{"format_version": "1.2",
		"planned_values": {"root_module": {"resources": [`+head+`"values": {"name": "web", "load_balancer": [{}]}}]}},
		"resource_changes": [`+head+`"change": {"after_unknown": {"load_balancer": [{"target_group_arn": true}]}}}],
		"configuration": {"root_module": {"resources": [`+head+`"expressions": {"load_balancer": [[]]}}]}}}`))
	r.assertNotes(t, "default health checks for web")
}

func loadConfig(t *testing.T, text string) sim.Config {
	t.Helper()
	scenario, err := scenarios.Parse("test.toml", "", []byte(text), scenarios.Options{Incomplete: true})
	if err != nil {
		t.Fatal(err)
	}
	return scenario.Variants[0].Config
}
