package scenarios

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
)

const describedScenario = `
duration = "10m"
policy.cpu = { type = "target_tracking", metric = "cpu", target = 50 }
service."api.v2" = { max_tasks = 4, threads = 8, policies = ["cpu"], traffic.rate = 10, endpoint.page.db = "10ms" }
variant.wide.service."api.v2".pool = 20
`

func TestKeyDescriptionsHaveLimitsAndValues(t *testing.T) {
	scenario, err := Parse("test.toml", "", []byte(describedScenario), Options{})
	if err != nil {
		t.Fatal(err)
	}
	keys := map[string]KeyDescription{}
	for _, key := range scenario.Variants[0].DescribeKeys() {
		keys[key.Path] = key
		if key.Help == "" || key.Accepts == "" {
			t.Errorf("%s lacks Help or Accepts", key.Path)
		}
		if err := (Setting{key.Path, key.Value}).Validate(); err != nil {
			t.Errorf("%s is described with a value that --set refuses: %v", key.Path, err)
		}
	}
	if key := keys[`service."api.v2".threads`]; key.Value != "8" || !key.IsInteger || *key.Minimum != 1 || *key.Maximum != maxTaskThreads {
		t.Errorf("threads: %+v", key)
	}
	if key := keys[`service."api.v2".pool`]; key.Value != "8" || key.Derived == "" {
		t.Errorf("pool should follow threads: %+v", key)
	}
	if _, hasSteps := keys["policy.cpu.steps"]; hasSteps || !slices.Contains(keys["policy.cpu.metric"].Choices, "memory") {
		t.Errorf("a target tracking policy should have no steps, and offer metrics; actual %v", keys["policy.cpu.metric"].Choices)
	}
}

func TestFormattedTableLoadsAsTheVariant(t *testing.T) {
	t.Chdir(t.TempDir())
	path := filepath.Join("scenarios", "test.toml")
	os.Mkdir("scenarios", 0o777)
	os.WriteFile("traffic.csv", []byte("time,requests\n2026-03-02 11:00,600\n2026-03-02 11:01,900\n"), 0o666)
	load := func(text string, options Options) Variant {
		t.Helper()
		os.WriteFile(path, []byte(text), 0o666)
		scenario, err := Load(path, options)
		if err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		return scenario.Variants[0]
	}
	for _, settings := range [][]string{
		nil,
		{"threads=", "traffic.scale=3x"},
		{"policy.cpu.type=step", `policy.cpu.steps=[{above=50, change="+30%"}]`},
		{`event=[{type="deploy", at="5m"}]`, "database.pooler.pool_size=10"},
		{"traffic.file=traffic.csv"},
	} {
		expected := load(describedScenario, Options{Variants: []string{"wide"}, Set: settings})
		table := expected.FormatTable("what if")
		actual := load(describedScenario+table, Options{Variants: []string{"what if"}})
		if actual.Config.Name = "wide"; !reflect.DeepEqual(actual.Config, expected.Config) {
			t.Errorf("%q: this table loads as another configuration:\n%s", settings, table)
		}
	}
}
