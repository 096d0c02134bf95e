package series

import (
	"bytes"
	"compress/gzip"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/ecssim/ecssim/internal/inputfile"
)

var noon = time.Date(2026, 3, 20, 12, 0, 0, 0, time.UTC)

func writeFile(t testing.TB, content string) string {
	return filepath.Join(writeDirectory(t, map[string]string{"file": content}), "file")
}

func writeDirectory(t testing.TB, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func compress(content string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	w.Write([]byte(content))
	w.Close()
	return b.String()
}

func readSample(t testing.TB, name string) string {
	text, err := inputfile.ReadText(inputfile.OS, filepath.Join("testdata", name), 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func loadZone(t *testing.T, name string) *time.Location {
	location, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return location
}

func mustReadTraffic(t *testing.T, path string, options Options) Traffic {
	t.Helper()
	traffic, err := ReadTraffic(t.Context(), inputfile.OS, path, options)
	if err != nil {
		t.Fatal(err)
	}
	return traffic
}

func isClose(a, b float64) bool { return math.Abs(a-b) <= 1e-9*max(1, math.Abs(b)) }

func assertTraffic(t *testing.T, actual Traffic, start time.Time, period time.Duration, rates ...float64) {
	t.Helper()
	if !actual.Start.Equal(start) || actual.Period != period || !slices.EqualFunc(actual.Rates, rates, isClose) {
		t.Errorf("actual %v, every %v: %v\nexpected %v, every %v: %v\n%s", actual.Start, actual.Period, actual.Rates, start, period, rates, actual.Summary)
	}
}

func assertSummary(t *testing.T, summary string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(summary, part) {
			t.Errorf("summary lacks %q:\n%s", part, summary)
		}
	}
}

func assertInputError(t *testing.T, err error, line int, key, cause string) {
	t.Helper()
	var e *inputfile.Error
	if !errors.As(err, &e) || e.Line != line || e.Key != key || !strings.Contains(e.Message, cause) {
		t.Errorf("actual %#v\nexpected line %d, key %q and %q", err, line, key, cause)
	}
}

func countRequests(traffic Traffic) (total float64) {
	for _, rate := range traffic.Rates {
		total += rate * traffic.Period.Seconds()
	}
	return total
}
