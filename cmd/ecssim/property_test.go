package main

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ecssim/ecssim/internal/proptest"
)

// variantOutput has the keys of a variant that the properties compare, in any command's JSON.
type variantOutput struct {
	Name        string  `json:"name"`
	MeetsSLO    bool    `json:"meets_slo"`
	MonthlyCost float64 `json:"monthly_usd"`
	Failures    []any   `json:"failures"`
	Cluster     any     `json:"cluster"`
	Database    any     `json:"database"`
	Services    map[string]struct {
		Errors map[string]int64 `json:"errors"`
		Others map[string]any   `json:",embed"`
	} `json:"services"`
	Runs struct {
		Passed int `json:"passed"`
	} `json:"runs"`
	SLORuns map[string]map[string]int `json:"slo_runs"`
	Stress  []struct {
		Name     string   `json:"name"`
		MeetsSLO bool     `json:"meets_slo"`
		Set      []string `json:"set"`
	} `json:"stress"`
	SensitiveTo []struct {
		Path  string `json:"path"`
		Value any    `json:"value"`
	} `json:"sensitive_to"`
	Findings []struct {
		Code   string        `json:"code"`
		Set    []string      `json:"set"`
		Effect *effectOutput `json:"effect"`
	} `json:"findings"`
}

type effectOutput struct {
	FailedCount int64   `json:"failed_requests"`
	MeetsSLO    bool    `json:"meets_slo"`
	MonthlyCost float64 `json:"monthly_usd"`
}

type commandOutput struct {
	Variants []variantOutput `json:"variants"`
	Today    variantOutput   `json:"today"`
}

// writeScenario writes text to a temporary file, and returns its path.
func writeScenario(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "random.toml")
	writeFile(t, path, text)
	return path
}

// executeJSON runs command, which is split at spaces, on the file at path with settings.
func executeJSON(t *testing.T, command, path string, settings ...string) (output commandOutput) {
	t.Helper()
	arguments := append(strings.Fields(command), path, "--json")
	for _, setting := range settings {
		arguments = append(arguments, "--set", setting)
	}
	var stdout, stderr bytes.Buffer
	if status := execute(t.Context(), arguments, &stdout, &stderr); status != exitSuccess && status != exitFailed {
		t.Fatalf("%q: exit status %d: %s", arguments, status, &stderr)
	}
	if err := json.Unmarshal(stdout.Bytes(), &output); err != nil {
		t.Fatal(err)
	}
	return output
}

func TestFiguresDoNotDependOnOrderOrPolicyNames(t *testing.T) {
	proptest.CheckScenarios(t, 25, func(t *testing.T, scenario *proptest.Scenario) {
		getFigures := func(text string) []variantOutput {
			variants := executeJSON(t, "run --runs 1", writeScenario(t, text)).Variants
			for i := range variants {
				variants[i].Findings, variants[i].Failures = nil, nil // they name policies, and list services in file order
			}
			return variants
		}
		if difference := cmp.Diff(getFigures(scenario.String()), getFigures(scenario.ShuffleTables())); difference != "" {
			t.Errorf("(-original +shuffled):\n%s", difference)
		}
	})
}

func TestCommandsAgreeOnVerdicts(t *testing.T) {
	proptest.CheckScenarios(t, 6, func(t *testing.T, scenario *proptest.Scenario) {
		path := writeScenario(t, scenario.String())
		compared := executeJSON(t, "compare --runs 2", path).Variants
		for i, expected := range executeJSON(t, "run --runs 2", path).Variants {
			if actual := compared[i].SLORuns["as_given"]["met"]; actual != expected.Runs.Passed || !cmp.Equal(compared[i].Failures, expected.Failures) {
				t.Errorf("%s: compare passed %d seeds with failures %v, and run %d with %v", expected.Name, actual, compared[i].Failures, expected.Runs.Passed, expected.Failures)
			}
			actual := map[string]bool{"run --variant": executeJSON(t, "run --runs 1 --variant "+expected.Name, path).Variants[0].MeetsSLO}
			if i == 1 {
				actual["capacity"] = executeJSON(t, "capacity --variant changed --runs 1 --stress none", path).Variants[0].MeetsSLO
			} else {
				actual["tune"] = executeJSON(t, "tune --variant base --stress none", path).Today.MeetsSLO
			}
			for command, meetsSLO := range actual {
				if meetsSLO != expected.MeetsSLO {
					t.Errorf("%s: meets_slo is %v in %s, and %v in run", expected.Name, meetsSLO, command, expected.MeetsSLO)
				}
			}
		}
	})
}

func TestStatedResultsAreReproducedWithSet(t *testing.T) {
	proptest.CheckScenarios(t, 8, func(t *testing.T, scenario *proptest.Scenario) {
		path := writeScenario(t, scenario.String())
		variant := executeJSON(t, "run --variant base --runs 2 --stress all", path).Variants[0]
		rerun := func(settings ...string) variantOutput {
			return executeJSON(t, "run --variant base --runs 1", path, settings...).Variants[0]
		}
		for _, finding := range variant.Findings {
			if finding.Effect == nil {
				continue
			}
			changed := rerun(finding.Set...)
			expected := effectOutput{MeetsSLO: changed.MeetsSLO, MonthlyCost: changed.MonthlyCost}
			for _, service := range changed.Services {
				for _, count := range service.Errors {
					expected.FailedCount += count
				}
			}
			if *finding.Effect != expected {
				t.Errorf("%s states %+v, but %q gives %+v", finding.Code, *finding.Effect, finding.Set, expected)
			}
		}
		for _, trial := range variant.Stress {
			if actual := rerun(trial.Set...).MeetsSLO; actual != trial.MeetsSLO {
				t.Errorf("%s states meets_slo %v, but %q gives %v", trial.Name, trial.MeetsSLO, trial.Set, actual)
			}
		}
		for _, guess := range variant.SensitiveTo {
			changed := executeJSON(t, "run --variant base --runs 2", path, fmt.Sprint(guess.Path, "=", guess.Value)).Variants[0]
			if (changed.Runs.Passed == 2) == (variant.Runs.Passed == 2) {
				t.Errorf("%+v passes %d of 2 seeds against %d, expected the opposite verdict", guess, changed.Runs.Passed, variant.Runs.Passed)
			}
		}
	})
}

// The limit on cores is fixed when a process starts, so each command is a subprocess.
func TestOutputDoesNotDependOnCoreCount(t *testing.T) {
	commands := []string{"run --runs 2 --stress all", "compare --runs 2", "capacity --runs 2", "tune"}
	proptest.CheckScenarios(t, len(commands), func(t *testing.T, scenario *proptest.Scenario) {
		arguments := append(strings.Fields(commands[0]), writeScenario(t, scenario.String()), "--json")
		commands = slices.Concat(commands[1:], commands[:1])
		getOutput := func(coreCount string) string {
			process := exec.CommandContext(t.Context(), "ecssim", arguments...)
			process.Env = append(os.Environ(), "GOMAXPROCS="+coreCount)
			output, err := process.Output()
			if len(output) == 0 {
				t.Fatalf("%q printed nothing: %v", arguments, err)
			}
			return string(output)
		}
		if difference := cmp.Diff(getOutput("1"), getOutput("5")); difference != "" {
			t.Errorf("%q (-1 core +5 cores):\n%s", arguments, difference)
		}
	})
}
