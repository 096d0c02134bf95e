package metrics

import (
	"math"
	"testing"
	"time"
)

// The figures are the worked examples of the ECS developer guide.
func TestUtilization(t *testing.T) {
	for _, c := range []struct {
		name             string
		actual, expected float64
	}{
		{"CPU beyond a container's reservation", ServiceUtilization(2048, 512, 1), 400},
		{"CPU within it", ServiceUtilization(128, 512, 1), 25},
		{"half the memory", ServiceUtilization(512, 1024, 1), 50},
		{"an eighth of the memory", ServiceUtilization(128, 1024, 1), 12.5},
		{"several tasks", ServiceUtilization(1536, 1024, 3), 50},
		{"no task", ServiceUtilization(0, 1024, 0), 0},
		{"cluster CPU, all in use", ComputeClusterUtilization(10*1024, 16384+2048), 55.56},
		{"cluster memory, all in use", ComputeClusterUtilization(10*2048, 30158+3768), 60.37},
		{"cluster use", ComputeClusterUtilization(1024, 4096), 25},
		{"no instance", ComputeClusterUtilization(0, 0), 0},
	} {
		if math.Abs(c.actual-c.expected) > 0.005 {
			t.Errorf("%s: actual %v, expected %v", c.name, c.actual, c.expected)
		}
	}
}

func TestEveryMetricIsFullyDefined(t *testing.T) {
	seen := map[string]bool{}
	for _, info := range ListMetrics() {
		cloudWatch := info.CloudWatch
		if info.Label == "" || info.Max <= 0 || info.Statistic == "" || info.Lag < time.Minute ||
			!info.Web && !info.Worker || cloudWatch.Namespace == "" || cloudWatch.Name == "" {
			t.Errorf("%s: a required field is unset in %+v", info.Name, info)
		}
		identifiers := []string{string(info.Name), cloudWatch.Name, cloudWatch.PredefinedType, cloudWatch.PredefinedPairType}
		for _, identifier := range append(identifiers, cloudWatch.Aliases...) {
			if identifier != "" && seen[identifier] {
				t.Errorf("%s: identifier %q is not unique", info.Name, identifier)
			}
			seen[identifier] = true
		}
	}
}

func TestParseName(t *testing.T) {
	for _, c := range []struct {
		in        string
		name      Name
		statistic Statistic
	}{
		{"cpu", CPU, ""}, {" CPU ", CPU, ""}, {"latency", Latency, ""}, {"latency_mean", Latency, Average},
		{"latency_p95", Latency, "p95"}, {"Latency_P99.9", Latency, "p99.9"}, {"latency_max", Latency, Maximum},
		{"latency_p101", "", ""}, {"latency_pnan", "", ""}, {"cpu_p95", "", ""}, {"", "", ""},
	} {
		name, statistic, err := ParseName(c.in)
		if name != c.name || statistic != c.statistic || (err != nil) != (c.name == "") {
			t.Errorf("ParseName(%q) = %q, %q, %v", c.in, name, statistic, err)
		}
	}
	for _, s := range ListSpellings() {
		if _, _, err := ParseName(s); err != nil {
			t.Error(err)
		}
	}
}

func TestCloudWatchSpellings(t *testing.T) {
	if actual, _ := ParseComparison("GreaterThanOrEqualToThreshold"); actual != GreaterOrEqual {
		t.Errorf("comparison %q", actual)
	}
	if actual, _ := ParseTreatment("notBreaching"); actual != NotBreaching {
		t.Errorf("treatment %q", actual)
	}
	if actual, _ := ParseStatistic("SampleCount"); actual != SampleCount {
		t.Errorf("statistic %q", actual)
	}
}

func TestComparisonsAroundTheThreshold(t *testing.T) {
	for c, expected := range map[Comparison][3]bool{
		GreaterThan: {false, false, true}, GreaterOrEqual: {false, true, true},
		LessThan: {true, false, false}, LessOrEqual: {true, true, false},
	} {
		for i, v := range []float64{49.999, 50, 50.001} {
			if c.IsSatisfied(v, 50) != expected[i] || c.Negate().IsSatisfied(v, 50) == expected[i] {
				t.Errorf("%v %s 50 should be %v, and its opposite not", v, c, expected[i])
			}
		}
	}
}
