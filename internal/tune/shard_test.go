package tune

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func writeShards(t *testing.T, p *Plan, count int, numbers ...int) (paths []string) {
	directory := t.TempDir()
	for _, number := range numbers {
		shard, err := p.RunShard(t.Context(), Share{number, count}, "v1")
		var text bytes.Buffer
		path := filepath.Join(directory, shard.FormatFileName())
		if err := errors.Join(err, shard.Write(&text), os.WriteFile(path, text.Bytes(), 0o666)); err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	return paths
}

func TestResultIsIndependentOfCoresAndShards(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	scenario := parseScenario(t, peakScenario+peakRanges, "duration=22m", "service.app.memory_per_worker=1000", "service.app.memory_per_request=250")
	newPlan := func() *Plan { return newTestPlan(t, scenario, defaultOptions) }
	expected := runSearch(t, newPlan())
	runtime.GOMAXPROCS(8)
	shards, err := newPlan().ReadShards(writeShards(t, newPlan(), 2, 0, 1), "v1")
	if err != nil {
		t.Fatal(err)
	}
	for _, actual := range []*Result{runSearch(t, newPlan()), runSearch(t, newPlan(), shards...)} {
		if !reflect.DeepEqual([]any{actual.Points, actual.Statistics, actual.Sensitivities}, []any{expected.Points, expected.Statistics, expected.Sensitivities}) {
			t.Errorf("actual %+v %+v\nexpected %+v %+v", actual.Best, actual.Statistics, expected.Best, expected.Statistics)
		}
	}
}

func TestInvalidShardsAreReported(t *testing.T) {
	newPlan := func(options Options, overrides ...string) *Plan {
		return newTestPlan(t, parseScenario(t, steadyScenario+steadyRanges, overrides...), options)
	}
	p := newPlan(Options{})
	valid := writeShards(t, p, 3, 1, 2, 3)
	truncated := filepath.Join(t.TempDir(), "truncated.json")
	text, _ := os.ReadFile(valid[0])
	os.WriteFile(truncated, text[:len(text)/2], 0o666)
	for expected, paths := range map[string][]string{
		"missing shard 2/3;":                       {valid[0], valid[2]},
		"shard 3/3 (also written 0/3) is repeated": append(writeShards(t, p, 3, 0), valid...),
		"is one of 3 shards":                       slices.Concat(valid, writeShards(t, p, 2, 1)),
		"shard 1/3: fingerprint":                   append(writeShards(t, newPlan(Options{}, "seed=2"), 3, 1), valid[1:]...),
		"shard 2/3: fingerprint":                   append(writeShards(t, newPlan(defaultOptions), 3, 2), valid[0], valid[2]),
		"truncated.json: is not a complete result": {truncated},
		"has no shard-*-of-*.json":                 {t.TempDir()},
	} {
		if _, err := p.ReadShards(paths, "v1"); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("the error is %v, expected %q", err, expected)
		}
	}
}
