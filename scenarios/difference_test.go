package scenarios_test

import (
	"slices"
	"testing"

	"github.com/ecssim/ecssim/scenarios"
)

func TestListDifferences(t *testing.T) {
	scenario, err := scenarios.Parse("test.toml", ".", []byte(`duration = "5m"
service.app = { tasks = 2, threads = 5, request_timeout = "15s", traffic.rate = 1, endpoint.page.cpu = "10ms" }
variant.other = { unset = ["service.app.request_timeout"], service.app = { threads = 8, cpu = 1024 } }`), scenarios.Options{})
	if err != nil {
		t.Fatal(err)
	}
	base, other := &scenario.Variants[0], &scenario.Variants[1]
	actual := other.ListDifferences(base)
	expected := []scenarios.Difference{
		{Path: "service.app.threads", Before: "5", After: "8", WasGiven: true, IsGiven: true},
		{Path: "service.app.cpu", Before: "1024", After: "1024", IsGiven: true}, // the default, now given
		{Path: "service.app.request_timeout", Before: `"15s"`, After: other.GetValueText("service.app.request_timeout"), WasGiven: true},
	}
	if len(actual) < len(expected) || !slices.Equal(actual[:len(expected)], expected) || base.ListDifferences(base) != nil {
		t.Errorf("the differences are %+v, expected them to begin with %+v", actual, expected)
	}
}
