package report

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ecssim/ecssim/internal/check"
	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/run"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// smallPoolScenario needs six connections and has four, until its variants widen the pool.
const smallPoolScenario = `
start = 2027-01-04T11:00:00+09:00
duration = "30m"
database.max_connections = 200
policy.cpu = { type = "target_tracking", metric = "cpu", target = 50 }
event = [{ at = "10m", type = "traffic_spike", factor = 2, duration = "5m" }]
variant.steps.policy.cpu.target = 51
variant."広いプール".service."</script><b>x".pool = 10

[service."</script><b>x"]
workers = 2
threads = 10
pool = 1
min_tasks = 2
max_tasks = 4
policies = ["cpu"]
traffic.rate = 10
endpoint.slow = { cpu = "5ms", db = "600ms" }

[service."=注文"]
min_tasks = 1
max_tasks = 5
policies = ["cpu"]
traffic.rate = 20
endpoint.page = { cpu = "20ms" }
`

const steadyScenario = `
duration = "10m"
service.app = { tasks = 2, traffic.rate = 20, endpoint.page = { cpu = "10ms", db = "30ms" } }
`

func simulateScenario(t testing.TB, text string, overrides ...string) Run {
	t.Helper()
	scenario, err := scenarios.Parse("test.toml", "", []byte(text), scenarios.Options{Set: overrides})
	if err != nil {
		t.Fatal(err)
	}
	result, err := run.Simulate(t.Context(), scenario, run.Options{RunCount: 1})
	if err != nil {
		t.Fatal(err)
	}
	return Run{Result: result, Command: "ecssim run test.toml"}
}

func captureOutput(t testing.TB, write func(io.Writer) error) string {
	t.Helper()
	var out bytes.Buffer
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestVerdict(t *testing.T) {
	for _, test := range []struct {
		name, scenario string
		headline, last string
	}{
		{"healthy", steadyScenario, "The scenario met the default SLO.", "No request failed."},
		{"an error finding in a passing run", steadyScenario + "database.max_connections = 9", "The scenario met the default SLO, but it has an error finding.", "No request failed."},
		{"too slow", steadyScenario + `slo.p95 = "5ms"`, "The scenario missed the SLO.", "No request failed, but p95 reached"},
		{"an overloaded queue", `duration = "20m"
			service.mail = { kind = "worker", workers = 1, threads = 1, traffic.rate = 2, endpoint.send.io = "1s" }`,
			"The scenario missed the default SLO.", "(default SLO 5 min"},
		{"one passes", smallPoolScenario, "1 of 3 variants met the default SLO: 広いプール.", "Choose 広いプール: on this seed it is the only one that met the SLO."},
		{"noise is no win", steadyScenario + "variant.again.service.app.load_balancer.algorithm = 'least_outstanding_requests'", "Both variants met the default SLO.", "One seed cannot separate base and again"},
		{"cost breaks a tie", steadyScenario + "variant.big.service.app.tasks = 4", "Both variants met the default SLO.", "Choose base: on this seed it costs over 10% less a month than big."},
		{"latency against cost", steadyScenario + "variant.small.service.app = { tasks = 1, workers = 1, threads = 1 }",
			"Both variants met the default SLO.", "It is a trade-off: base is clearly faster than small"},
		{"failing fast does not win", steadyScenario + "slo.p95 = '5ms'\nvariant.short-timeout.service.app.request_timeout = '20ms'",
			"Neither variant met the SLO.", "The closest is base: on this seed it has far fewer errors than short-timeout."},
		{"less traffic is no win", steadyScenario + "variant.busy.service.app.traffic.scale = 2", "Both variants met the default SLO.", "not ranked"},
	} {
		t.Run(test.name, func(t *testing.T) {
			summary := simulateScenario(t, test.scenario).buildSummary()
			if last := summary.Lines[len(summary.Lines)-1]; summary.Headline != test.headline || !strings.Contains(last, test.last) {
				t.Errorf("actual %q and %q\nexpected %q and %q", summary.Headline, last, test.headline, test.last)
			}
		})
	}
}

func TestTerminalFitsAScreenWithVerdictAndTopFindings(t *testing.T) {
	peak, _ := scenarios.GetExample("peak")
	report := simulateScenario(t, string(peak), "duration=45m")
	text := captureOutput(t, report.Page(document.Terminal).WriteTerminal)
	for _, expected := range []string{"2 of 4 variants met the SLO", "[pool-below-threads]", "Try: --set", "still risks [connections-exceed-max]", "Assumed: "} {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), expected) {
			t.Errorf("the output lacks %q:\n%s", expected, text)
		}
	}
	if lineCount := strings.Count(text, "\n"); lineCount > maxBriefLines {
		t.Errorf("actual %d lines, expected at most %d:\n%s", lineCount, maxBriefLines, text)
	}
	report.IsVerbose = true
	verboseText := captureOutput(t, report.Page(document.Terminal).WriteTerminal)
	for _, finding := range report.Variants[0].Findings {
		if !strings.Contains(verboseText, "["+string(finding.Code)+"]") {
			t.Errorf("the verbose output lacks %s:\n%s", finding.Code, verboseText)
		}
	}
}

func TestTerminalPrintsASharedFindingOnce(t *testing.T) {
	text := captureOutput(t, simulateScenario(t, smallPoolScenario).Page(document.Terminal).WriteTerminal)
	if count := strings.Count(text, "[pool-below-threads] in base and steps"); count != 1 {
		t.Errorf("the finding appears %d times in\n%s", count, text)
	}
}

func TestJSONAccountsForEveryRequestAndHasNoNull(t *testing.T) {
	idle := "duration = '5m'\nservice.app = { kind = 'worker', tasks = 0, min_tasks = 0, traffic.rate = 1, endpoint.job.cpu = '1ms' }"
	for _, scenario := range []string{smallPoolScenario, steadyScenario, idle} {
		run := simulateScenario(t, scenario)
		text := captureOutput(t, func(w io.Writer) error { return WriteJSON(w, run.JSON()) })
		checked := captureOutput(t, func(w io.Writer) error { return WriteJSON(w, Check{Result: check.Analyze(run.Scenario)}.JSON()) })
		if strings.Contains(text+checked, "null") {
			t.Errorf("null in\n%s%s", text, checked)
		}
		var document struct {
			Variants []struct {
				Services map[string]struct {
					Requests, OK, Unfinished int
					Errors                   map[string]int
				}
			}
		}
		if err := json.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		for name, service := range document.Variants[0].Services {
			ended := service.OK + service.Unfinished
			for _, count := range service.Errors {
				ended += count
			}
			if ended != service.Requests || ended == 0 || len(service.Errors) != len(sim.Errors{}) {
				t.Errorf("%s: %+v", name, service)
			}
		}
	}
}

func TestSeriesMatchTotalsAndEscapeFormulas(t *testing.T) {
	run := simulateScenario(t, smallPoolScenario)
	rows, err := csv.NewReader(strings.NewReader(captureOutput(t, run.writeSeries))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	if expected := 1 + 3*2*30; len(rows) != expected {
		t.Fatalf("actual %d rows, expected %d", len(rows), expected)
	}
	var timeouts int64
	for _, row := range rows[1:31] {
		count, _ := strconv.ParseInt(row[slices.Index(rows[0], "pool_timeout")], 10, 64)
		timeouts += count
	}
	if expected := run.Variants[0].SumOutcomes().Errors[sim.PoolTimeout]; timeouts != expected || expected == 0 {
		t.Errorf("the rows have %d pool timeouts of %d", timeouts, expected)
	}
	if actual, expected := rows[32][:3], []string{"base", "'=注文", "2027-01-04T11:01:00+09:00"}; !slices.Equal(actual, expected) {
		t.Errorf("actual %q, expected %q", actual, expected)
	}
}

func TestDocumentationListsEveryColumn(t *testing.T) {
	manual, err := os.ReadFile("../../docs/run.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, column := range listCSVColumns() {
		if !bytes.Contains(manual, []byte("`"+column.name+"`")) {
			t.Errorf("docs/run.md lacks %s", column.name)
		}
	}
}

func TestWeekLongReportIsUnder3MB(t *testing.T) {
	run := simulateScenario(t, smallPoolScenario, "duration=7d", `service."</script><b>x".traffic.rate=0.05`, `service."=注文".traffic.rate=0.05`,
		`service."=注文".endpoint.page.cpu=15s`)
	run.Variants = slices.Repeat(run.Variants, 4)
	if size := len(captureOutput(t, run.Page(document.HTML).WriteHTML)); size > 3_000_000 {
		t.Errorf("report.html has %d bytes", size)
	}
}

func BenchmarkFiles(b *testing.B) {
	run := simulateScenario(b, smallPoolScenario)
	for b.Loop() {
		for _, file := range run.Files() {
			file.Write(io.Discard, strings.Clone)
		}
	}
}
