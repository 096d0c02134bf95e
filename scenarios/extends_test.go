package scenarios

import (
	"fmt"
	"strings"
	"testing"
)

// importedFile has the form that ecssim import writes.
const importedFile = `name = "imported"
[service.web]
threads = 8
tasks = 2
min_tasks = 2
max_tasks = 12
policies = ["cpu"]
traffic.points = [["0m", 10], ["120m", 10]]
[service.web.endpoint.request]
cpu = "25ms"
db = "20ms"
[policy.cpu]
type = "target_tracking"
metric = "cpu"
lag = "2m"
target = 50
[variant.planned]
service.web.threads = 16
`

func newExtendsOptions(userFile string) Options {
	return Options{FS: newFS(map[string]string{
		"ci/user.toml":        "extends = '../infra/imported.toml'\n" + userFile,
		"ci/t.csv":            formatRates(7),
		"infra/imported.toml": importedFile,
		"head.toml":           strings.Replace(importedFile, "threads = 8", "threads = 3\ncpu = 2048", 1),
	})}
}

// An extending file gives the same Config as one file with the merged keys.
func TestExtendsEqualsMergedFile(t *testing.T) {
	const placeholder = "[service.web.endpoint.request]\ncpu = \"25ms\"\ndb = \"20ms\"\n"
	const page, request = "[service.web.endpoint.page]\nio = '1s'\n", "[service.web.endpoint.request]\ncpu = '1ms'\n"
	const observedTable = "[service.web.observed]\nrate = 20\ntasks = 2\ncpu_percent = 20\np95 = '200ms'\n"
	const steps = "type = 'step'\nmetric = 'cpu'\nsteps = [{ above = 70, change = 1 }]\n"
	for _, c := range []struct{ userFile, old, new string }{
		{"", "", ""},
		{"service.web.pool = 3", "threads = 8", "threads = 8\npool = 3"},
		{"service.web.min_tasks = 4", "tasks = 2\nmin_tasks = 2", "tasks = 4\nmin_tasks = 4"},
		{page, placeholder, page},
		{request, placeholder, request},
		{observedTable, placeholder, observedTable},
		{"service.web.endpoint.request.cv = 2", placeholder, placeholder + "cv = 2\n"},
		{"service.web.traffic.file = 't.csv'", `points = [["0m", 10], ["120m", 10]]`, "file = 'ci/t.csv'"},
		{"policy.cpu.target = 60", "target = 50", "target = 60"},
		{"[policy.cpu]\n" + steps, "type = \"target_tracking\"\nmetric = \"cpu\"\nlag = \"2m\"\ntarget = 50\n", steps},
		{"unset = ['policy.cpu.lag']", "lag = \"2m\"\n", ""},
		{"variant.planned.service.web.pool = 2", "threads = 16", "threads = 16\nservice.web.pool = 2"},
	} {
		opt := newExtendsOptions(c.userFile)
		actual := mustLoad(t, "ci/user.toml", opt)
		expected, err := Parse("merged.toml", "", []byte(strings.Replace(importedFile, c.old, c.new, 1)), opt)
		if err != nil || len(actual.Variants) != 2 {
			t.Fatalf("%s: %d variants, error %v", c.userFile, len(actual.Variants), err)
		}
		for i, v := range actual.Variants {
			service := &v.Config.Services[0]
			service.TasksAssumed, service.MinStartingTasks = false, 0 // see TestInheritedTasksAreALowerBoundUnderOtherTraffic
			assertEqual(t, v.Config, expected.Variants[i].Config)
		}
	}
}

func TestExtendsKeepsOtherEndpointsAndResetsFileKeys(t *testing.T) {
	s := mustLoad(t, "user.toml", Options{FS: newFS(map[string]string{
		"base.toml": strings.Replace(minimalScenario, "rate = 100", "file = 'old.csv'\ntraffic.unit = 'per_minute'", 1), "t.csv": formatRates(7),
		"user.toml": "extends = 'base.toml'\n[service.app]\ntraffic.file = 't.csv'\nendpoint.report.cpu = '1s'",
	})})
	service := s.Variants[0].Config.Services[0]
	assertEqual(t, []any{len(service.Endpoints), service.Traffic.Rates[0]}, []any{2, 7.0})
}

func TestExtendsErrorsNameFileAndLine(t *testing.T) {
	chain := map[string]string{"user.toml": "extends = '1.toml'"}
	for i := 1; i <= maxExtendsDepth+1; i++ {
		chain[fmt.Sprint(i, ".toml")] = fmt.Sprintf("extends = '%d.toml'", i+1)
	}
	const extends = "extends = 'base.toml'\n"
	for expected, files := range map[string]map[string]string{
		"base.toml:5: service.app.treads: unknown key":            {"user.toml": extends, "base.toml": minimalScenario + "treads = 1"},
		"base.toml:5: not valid TOML":                             {"user.toml": extends, "base.toml": minimalScenario + "pool = "},
		"user.toml:2: service.app.pool: must be":                  {"user.toml": extends + "service.app.pool = 0", "base.toml": minimalScenario},
		"user.toml:2: service.app.min_tasks: min_tasks (30)":      {"user.toml": extends + "service.app.min_tasks = 30", "base.toml": minimalScenario + trackingPolicy},
		`user.toml:2: service.ap: there is no such service`:       {"user.toml": extends + "service.ap.traffic.rate = 3", "base.toml": minimalScenario},
		"user.toml:1: extends: base.toml: no such file":           {"user.toml": extends},
		"user.toml:1: extends: must be a path":                    {"user.toml": "extends = ['a', 'b']"},
		"user.toml:5: service.app.extends: unknown key; it belon": {"user.toml": minimalScenario + extends},
		"user.toml:1: extends: forms a cycle":                     {"user.toml": "extends = './user.toml'"},
		"base.toml:1: extends: forms a cycle: user.toml extends":  {"user.toml": extends, "base.toml": "extends = 'user.toml'"},
		"8.toml:1: extends: the chain has more than the limit":    chain,
	} {
		if _, err := Load("user.toml", Options{FS: newFS(files)}); err == nil || !strings.HasPrefix(err.Error(), expected) {
			t.Errorf("actual %v, expected %s", err, expected)
		}
	}
}

func TestSubstitutedImportKeepsObservedWork(t *testing.T) {
	opt := newExtendsOptions("[service.web.observed]\nrate = 20\ntasks = 2\ncpu_percent = 20\np95 = '200ms'\n")
	base := mustLoad(t, "ci/user.toml", opt)
	opt.Extends, opt.ObservedOn = "head.toml", base
	head := mustLoad(t, "ci/user.toml", opt)
	service := head.Variants[0].Config.Services[0]
	assertEqual(t, []any{service.Threads, service.CPU, head.Files}, []any{3, 2048, []string{"ci/user.toml", "head.toml"}})
	assertEqual(t, service.Endpoints[0].Steps, base.Variants[0].Config.Services[0].Endpoints[0].Steps)

	if _, err := Load("infra/imported.toml", opt); err == nil || !strings.Contains(err.Error(), "has no extends key") {
		t.Errorf("actual %v, expected an error for a file without extends", err)
	}
}

func TestValuesMarkedAsAssumedAreListedUntilOverridden(t *testing.T) {
	imported := strings.NewReplacer("threads = 8", "threads = 8 # assumed: no puma.rb", "10]]", "10]] # assumed", `"25ms"`, `"25ms" # assumed`).Replace(importedFile)
	for userFile, expected := range map[string]struct {
		isAssumed    bool
		placeholders string
	}{
		"":                             {true, "the traffic of web, and the work per request of web."},
		"service.web.traffic.rate = 5": {true, "assumed: the work per request of web."},
		"service.web = { threads = 8, traffic.points = [['1m', 5]], endpoint.page.cpu = '5ms' }": {false, ""},
	} {
		files := newFS(map[string]string{"user.toml": "extends = 'imported.toml'\nduration = '1h'\n" + userFile, "imported.toml": imported})
		scenario, err := Load("user.toml", Options{FS: files})
		if err != nil {
			t.Fatal(err)
		}
		variant := scenario.Variants[0]
		if actual := variant.IsAssumed("service.web.threads"); actual != expected.isAssumed || variant.IsAssumed("service.web.tasks") {
			t.Errorf("with %q: the assumed values are %v, expected threads: %v, and not tasks", userFile, variant.Assumed, expected.isAssumed)
		}
		if notes := strings.Join(variant.Notes, " "); !strings.Contains(notes, expected.placeholders) || notes != "" && expected.placeholders == "" {
			t.Errorf("with %q: the notes are %q, expected %q", userFile, notes, expected.placeholders)
		}
	}
}

// At 25 ms of CPU a request and a target of 50%, one task of one vCPU serves 20 requests a second.
func TestInheritedTasksAreALowerBoundUnderOtherTraffic(t *testing.T) {
	for keys, expected := range map[string]int{
		"traffic.rate = 5":                       2,
		"traffic.rate = 150":                     8,
		"traffic.rate = 150\ntasks = 3":          3,
		"traffic.rate = 150\nprevious_tasks = 9": 2,
		"traffic.scale = 15":                     2,
	} {
		scenario, err := Load("ci/user.toml", newExtendsOptions("duration = '1h'\n[service.web]\n"+keys))
		if err != nil {
			t.Fatal(err)
		}
		config := scenario.Variants[0].Config
		if actual := config.Services[0].Tasks; actual != expected || config.ScaleTraffic(0.01).Services[0].Tasks < 2 {
			t.Errorf("with %q: starts with %d tasks, expected %d, and at least 2 at any traffic", keys, actual, expected)
		}
	}
}

func TestAssumedTasksAreThoseThatTheRunStartsWith(t *testing.T) {
	for _, c := range []struct {
		comment, rate string
		expected      []string
	}{{"", "5", nil}, {"", "150", []string{"8"}}, {"# Assumed", "5", []string{"2"}}, {"# assumed", "150", []string{"8"}}} {
		imported := strings.Replace(importedFile, "\ntasks = 2", "\ntasks = 2 "+c.comment, 1)
		userFile := "extends = 'imported.toml'\nduration = '1h'\nservice.web.traffic.rate = " + c.rate
		scenario, err := Load("user.toml", Options{FS: newFS(map[string]string{"user.toml": userFile, "imported.toml": imported})})
		if err != nil {
			t.Fatal(err)
		}
		var actual []string
		for _, value := range scenario.Variants[0].Assumed {
			if value.Path == "service.web.tasks" {
				actual = append(actual, value.Text)
			}
		}
		assertEqual(t, actual, c.expected)
	}
}

func TestObservedValuesUnderAnotherNameAreRejected(t *testing.T) {
	const userFile = "extends = 'imported.toml'\n[service.storefront]\nobserved = { rate = 2, tasks = 1, cpu_percent = 5, p95 = '200ms' }\n"
	imported := strings.Replace(importedFile, `"25ms"`, `"25ms" # assumed`, 1)
	for keys, expected := range map[string]string{"": "user.toml:2: service.storefront: is not in the extended file, which has web;", "cpu = 1024": "<nil>"} {
		_, err := Load("user.toml", Options{FS: newFS(map[string]string{"user.toml": userFile + keys, "imported.toml": imported})})
		if !strings.HasPrefix(fmt.Sprint(err), expected) {
			t.Errorf("with %q: error %v, expected %q", keys, err, expected)
		}
	}
}
