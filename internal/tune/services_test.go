package tune

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ecssim/ecssim/internal/evaluate"
)

func TestOnlyFailedServicesMoveToTheirFallbacks(t *testing.T) {
	// The services need 2.8, 1.2 and 5 vCPUs. Of 3, 6 and 9 tasks, task_loss leaves 2, 4 and 6.
	text := "duration = '10m'\nslo.p99 = '10s'\n"
	for i, rate := range []float64{7, 3, 12.5} {
		text += fmt.Sprintf("service.s%d = { tasks = 12, start_time = '3m', traffic.rate = %v, endpoint.page = { cpu = '400ms', cv = 0 } }\n", i, rate)
	}
	p := newPlan(parseScenario(t, text).Variants[0], Options{Stresses: []evaluate.Stress{evaluate.TaskLoss}}, &progressMeter{})
	p.serviceResults = []*Result{}
	for i := range p.Baseline.Config.Services {
		path := fmt.Sprintf("service.s%d.tasks", i)
		p.serviceChoices = append(p.serviceChoices, serviceChoices{i, dimension{{{Path: path, Value: "3"}}, {{Path: path, Value: "6"}}, {{Path: path, Value: "9"}}}})
	}
	p.setCombinedSpace()

	result := runSearch(t, p)
	var taskCounts []int
	for _, service := range result.BestVariant.Config.Services {
		taskCounts = append(taskCounts, service.Tasks)
	}
	if expected := []int{6, 3, 9}; !result.HasWinner() || result.Dropped != nil || !slices.Equal(taskCounts, expected) {
		t.Errorf("the best has %v tasks with %v dropped, expected %v", taskCounts, result.Dropped, expected)
	}
}

func TestServiceWhoseBaselineWinsHasFallbacks(t *testing.T) {
	// After task_loss, 6, 9 and 12 tasks are at 90%, 60% and 45% utilization.
	scenario := parseScenario(t, steadyScenario+`tune."service.app.tasks" = [9, 12]`, "service.app.tasks=6")
	_, choices, err := newTestPlan(t, scenario, Options{Stresses: []evaluate.Stress{evaluate.TaskLoss}}).searchService(t.Context())
	expected := dimension{nil, {{Path: "service.app.tasks", Value: "9"}}, {{Path: "service.app.tasks", Value: "12"}}}
	if err != nil || !slices.EqualFunc(choices, expected, slices.Equal) {
		t.Errorf("the choices are %v with error %v, expected %v", choices, err, expected)
	}
}
