package ecspresso

import (
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/ecssim/ecssim/internal/repository"
)

func readNamedFile(t *testing.T, name, text string) (*Source, error) {
	return Read(t.Context(), fstest.MapFS{name: {Data: []byte(text)}}, []string{name}, []repository.File{{Path: name, Root: name}}, nil)
}

func TestJsonnetLimitsEndTheEvaluation(t *testing.T) {
	defer func(original time.Duration) { jsonnetTimeout = original }(jsonnetTimeout)
	for source, timeout := range map[string]time.Duration{
		"local f(n) = if n == 0 then 1 else f(n - 1) + f(n - 1); f(100)":         50 * time.Millisecond,
		"std.length(std.range(0, 2e8))":                                          time.Hour,
		"local f(n) = if n == 0 then 'ab' else local s = f(n - 1); s + s; f(20)": time.Hour,
	} {
		jsonnetTimeout = timeout
		if _, err := readNamedFile(t, "task.jsonnet", source); err == nil || !strings.Contains(err.Error(), "task.jsonnet: exceeds the limit of") {
			t.Errorf("%s: the error is %v, expected a limit", source, err)
		}
	}
}

func TestJsonnetUnknownValueKeepsItsOwnReason(t *testing.T) {
	source, err := readNamedFile(t, "a b.jsonnet", `local env = std.native('must_env'); local a = env('A');
		{ containerDefinitions: [], family: a, cpu: env('B'), memory: a }`)
	if err != nil {
		t.Fatal(err)
	}
	for key, variable := range map[string]string{"family": "A", "cpu": "B", "memory": "A"} {
		if actual := source.Resources[0].Get(key); actual.IsKnown() || !strings.Contains(actual.Reason, "variable "+variable) {
			t.Errorf("%s = %+v, expected an unknown value from %s", key, actual.Unknown, variable)
		}
	}
}

func TestTemplateControlFlowIsRefused(t *testing.T) {
	_, err := readNamedFile(t, "task.json", "{\"containerDefinitions\": [\n{{ if true }}{}{{ end }}]}")
	if err == nil || !strings.Contains(err.Error(), "task.json:2: ecssim does not evaluate {{ if }}") {
		t.Errorf("the error is %v", err)
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add("{\"containerDefinitions\": [], \"cpu\": {{ env `A` `1` }}, \"family\": \"a{{ must_env \"B\" | json_escape }}{{/* c */}}\"}")
	f.Fuzz(func(t *testing.T, text string) {
		source, err := readNamedFile(t, "task.json", text)
		if err == nil && len(source.Resources)+len(source.Others) != 1 {
			t.Errorf("the file gives %d resources and %d other files, expected one in all", len(source.Resources), len(source.Others))
		}
	})
}

// FuzzJsonnet checks that a file gives a task definition, or an error that names it.
func FuzzJsonnet(f *testing.F) {
	f.Add("local env = std.native('env'); { containerDefinitions: [{ image: std.extVar('T') + '{{ ssm `x` }}' }], cpu: env('C', 256) * 2, m: std.native('a_tfstate')('b.c') }")
	f.Add("{ containerDefinitions: [x for x in std.range(0, 3)], a: std.native('caller_identity')().Account, b: importstr 'task.jsonnet', ['%d' % 1]: std.native('ssm_list')('a', 1) }")
	f.Fuzz(func(t *testing.T, text string) {
		source, err := readNamedFile(t, "task.jsonnet", text)
		if err != nil && !strings.HasPrefix(err.Error(), "task.jsonnet") || err == nil && len(source.Resources)+len(source.Others) != 1 {
			t.Errorf("the file gives %+v and the error %v", source, err)
		}
	})
}
