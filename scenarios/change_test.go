package scenarios

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

const baseImport = `duration = "5m"
[service.web]
cpu = 1024
tasks = 4
threads = 5
traffic.points = [["0m", 40]]
endpoint.request.cpu = "25ms"
`

func loadChange(t *testing.T, scenario, headImport string) (*Change, error) {
	files := fstest.MapFS{"service.toml": {Data: []byte("extends = 'imported.toml'\n" + scenario)},
		"base.toml": {Data: []byte(baseImport)}, "head.toml": {Data: []byte(headImport)}}
	return LoadChange(t.Context(), "service.toml", "base.toml", "head.toml", Options{FS: files})
}

func TestChangeGivesBothSidesTheSameLoad(t *testing.T) {
	for _, name := range []string{"web", "renamed"} {
		headImport := strings.NewReplacer("web", name, "1024", "512", "40", "20").Replace(baseImport)
		change, err := loadChange(t, "service."+name+".observed = { rate = 40, tasks = 4, cpu_percent = 30, p50 = '90ms', p95 = '300ms' }\nvariant.stale.service.missing.threads = 0", headImport)
		if err != nil || change.Base == nil {
			t.Fatalf("%s: error %v, change %+v", name, err, change)
		}
		base, head := change.Base.Variants[0].Config.Services[0], change.Head.Variants[0].Config.Services[0]
		if base.Name != name || base.CPU == head.CPU || len(change.Head.Variants) != 1 || len(change.HiddenPaths) > 0 {
			t.Errorf("%s: expected one variant a side, differing in cpu, actual %+v", name, change)
		}
		if !slices.Equal(base.Endpoints[0].Steps, head.Endpoints[0].Steps) || !reflect.DeepEqual(base.Traffic, head.Traffic) {
			t.Errorf("%s: the load differs between\n%+v and\n%+v", name, base, head)
		}
	}
}

func TestChangeListsHiddenPaths(t *testing.T) {
	for _, test := range []struct {
		scenario, old, replacement string
		expected                   []string
	}{
		{"service.web.threads = 8", "threads = 5", "threads = 16", []string{"service.web.threads"}},
		{"service.web.threads = 8", "threads = 5", "", []string{"service.web.threads"}},
		{"service.web.threads = 8", "tasks = 4", "tasks = 2", nil},
		{"unset = ['service.web.cpu']", "1024", "512", []string{"service.web.cpu"}},
		{"", "threads = 5", "", nil},
		{"", "threads = 5", "threads = 5\nload_balancer.idle_timeout = '60s'", nil},
	} {
		change, err := loadChange(t, test.scenario+"\nseed = 1", strings.Replace(baseImport, test.old, test.replacement, 1))
		if err != nil || !slices.Equal(change.HiddenPaths, test.expected) {
			t.Errorf("%+v: actual %+v, error %v", test, change, err)
		}
	}
}

func TestChangeWithAddedOrStaleService(t *testing.T) {
	change, err := loadChange(t, "service.api.traffic.rate = 5", baseImport+"[service.api]\ntasks = 1\nendpoint.request.cpu = '25ms'")
	if err != nil || change.Base == nil || len(change.Base.Variants[0].Config.Services) != 1 || !slices.Equal(change.AddedServices, []string{"api"}) ||
		!slices.Equal(change.PlaceholderServices, []string{"web"}) {
		t.Errorf("expected api in the head only and placeholder traffic in web, actual %+v, error %v", change, err)
	}
	_, err = loadChange(t, "service.web.traffic.rate = 5", strings.Replace(baseImport, "web", "api", 1))
	if err == nil || !strings.Contains(err.Error(), "service.toml:2: service.web is no longer in the import") {
		t.Errorf("expected an error about service.web, actual %v", err)
	}
}
