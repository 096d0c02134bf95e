package scenarios

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
)

func newFS(textByPath map[string]string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for path, text := range textByPath {
		fsys[path] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

func formatRates(rate int) string {
	return fmt.Sprintf("time,requests_per_second\n2027-01-04T02:00:00Z,%d\n2027-01-04T02:01:00Z,%[1]d\n", rate)
}

func mustLoad(t *testing.T, path string, opt Options) *Scenario {
	t.Helper()
	s, err := LoadContext(t.Context(), path, opt)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestCancellationIsReturnedAndNotCached(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := ParseContext(cancelled, "s.toml", "", []byte(observedScenario), Options{})
	assertEqual(t, err, context.Canceled)

	base, setting := mustParse(t, observedScenario).Variants[0], Setting{"observed.cpu_percent", "30"}
	_, err = base.WithContext(cancelled, setting)
	assertEqual(t, err, context.Canceled)

	ctx, cancel := context.WithCancel(t.Context())
	var c cache
	_, err = c.getOrCompute(ctx, "key", func() (int, error) { cancel(); return 0, ctx.Err() })
	value, retryErr := c.getOrCompute(t.Context(), "key", func() (int, error) { return 7, nil })
	assertEqual(t, []any{errors.Is(err, context.Canceled), value, retryErr}, []any{true, 7, nil})
}

func TestReloadSeesEditsAndCacheIsBounded(t *testing.T) {
	fsys := newFS(map[string]string{"s.toml": "[service.app]\ntraffic.file = 't.csv'\nendpoint.page.cpu = '1ms'", "t.csv": formatRates(5)})
	s := mustLoad(t, "s.toml", Options{FS: fsys})
	for i := range 3 * maxUnpinnedEntries {
		path := fmt.Sprint(i, ".csv")
		fsys[path] = &fstest.MapFile{Data: []byte(formatRates(i + 1))}
		changed, err := s.WithOptions(t.Context(), Options{Set: []string{"traffic.file=" + path}})
		assertEqual(t, err, nil)
		assertEqual(t, changed.Variants[0].Config.Services[0].Traffic.Rates[0], float64(i+1))
		assertEqual(t, changed.Files, []string{"s.toml", "t.csv", path})
	}
	assertEqual(t, len(s.source.cache.entries), maxUnpinnedEntries)

	fsys["t.csv"].Data = []byte(formatRates(9))
	snapshot, _ := s.Variants[0].With()
	assertEqual(t, snapshot.Config.Services[0].Traffic.Rates[0], 5.0)
	assertEqual(t, mustLoad(t, "s.toml", Options{FS: fsys}).Variants[0].Config.Services[0].Traffic.Rates[0], 9.0)
}

func TestFilesListsInputsOfUnselectedVariantsAndRanges(t *testing.T) {
	fsys := newFS(map[string]string{
		"a/s.toml":    "extends = '../b/base.toml'\n[variant.v]\nservice.app.traffic.file = 'v.csv'\n[tune]\n'service.app.traffic.file' = ['r.csv']",
		"b/base.toml": strings.Replace(minimalScenario, "rate = 100", "file = 't.csv'", 1), "b/t.csv": formatRates(1),
	})
	s := mustLoad(t, "a/s.toml", Options{FS: fsys, Variants: []string{"base"}})
	assertEqual(t, s.Files, []string{"a/s.toml", "b/base.toml", "b/t.csv", "a/v.csv", "a/r.csv"})
}
