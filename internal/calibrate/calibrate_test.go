package calibrate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"pgregory.net/rapid"

	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/proptest"
	"github.com/ecssim/ecssim/internal/series"
)

// syntheticDay generates metrics that follow the utilization law. noise is the standard deviation of
// CPU, in percentage points.
type syntheticDay struct {
	cost        time.Duration
	idle, noise float64
	amplitude   float64 // of the traffic, as a share of its mean
	isLagged    bool
	seed        uint64
}

func (d syntheticDay) fitCPU() (Fit, error) {
	const vcpus = 2
	random := rand.New(rand.NewPCG(d.seed, 1))
	start := time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	traffic := &Traffic{Start: start, Period: time.Minute}
	cpu, tasks := &Metric{Period: time.Minute}, &Metric{Period: time.Minute}
	mean := 0.35 * 6 * vcpus / d.cost.Seconds() // 35% of six tasks
	for minute := range 1440 {
		rate := mean * (1 + d.amplitude*(math.Sin(float64(minute)/229)+0.2*random.NormFloat64()))
		traffic.Rates = append(traffic.Rates, max(rate, 0))
		count, seen := 6+math.Round(2*d.amplitude*math.Sin(float64(minute)/229)), traffic.Rates[minute]
		if d.isLagged && minute > 0 {
			seen = (2*seen + traffic.Rates[minute-1]) / 3
		}
		percent := d.idle + 100*seen*d.cost.Seconds()/(count*vcpus) + d.noise*random.NormFloat64()
		if minute%200 < 4 { // a deploy
			percent += 30
		}
		at := start.Add(time.Duration(minute) * time.Minute)
		cpu.Points, tasks.Points = append(cpu.Points, Point{at, min(percent, 100)}), append(tasks.Points, Point{at, count})
	}
	return FitCPU(traffic, cpu, tasks, vcpus, 2)
}

func TestFitRecoversAKnownCost(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		d := syntheticDay{cost: time.Duration(rapid.IntRange(2, 300).Draw(t, "ms")) * time.Millisecond, idle: rapid.Float64Range(0, 8).Draw(t, "idle"),
			noise: rapid.Float64Range(0, 3).Draw(t, "noise"), amplitude: rapid.Float64Range(0.4, 0.8).Draw(t, "swing"),
			isLagged: rapid.Bool().Draw(t, "lagged"), seed: rapid.Uint64().Draw(t, "seed")}
		fit, err := d.fitCPU()
		if err != nil || math.Abs(float64(fit.CPUPerRequest)/float64(d.cost)-1) > 0.05 || math.Abs(fit.IdlePercent-d.idle) > 1.5 {
			t.Errorf("actual %v, %v", fit, err)
		}
	})
}

func TestFitRejectsFlatTraffic(t *testing.T) {
	for _, d := range []syntheticDay{{amplitude: 0, noise: 2}, {amplitude: 0, noise: 0}, {amplitude: 0.02, noise: 2}, {amplitude: 0.1, noise: 15}} {
		d.cost = 20 * time.Millisecond
		if fit, err := d.fitCPU(); err == nil || !strings.Contains(err.Error(), "too flat") {
			t.Errorf("%+v: actual %v, %v", d, fit, err)
		}
	}
}

func TestMixKeepsMeansSpreadAndRareSlowEndpoints(t *testing.T) {
	const ms = time.Millisecond
	actions := []series.Endpoint{{Name: "Admin::ReportsController#show", Count: 1, DB: series.DurationStats{Mean: 20 * time.Second}, CPU: 40 * ms, NonDB: series.DurationStats{Mean: 40 * ms}}}
	for i := range 50 {
		actions = append(actions, series.Endpoint{Name: fmt.Sprint("C#a", i), Count: 200,
			DB: series.DurationStats{Mean: 10 * ms, StdDev: 5 * ms}, CPU: 40 * ms, NonDB: series.DurationStats{Mean: 40 * ms, StdDev: 10 * ms}})
	}
	endpoints := buildEndpoints(actions, 30*ms)
	var count int64
	for _, e := range endpoints {
		if count += e.Count; (e.CPU-30*ms).Abs() > time.Microsecond || (e.IO-10*ms).Abs() > time.Microsecond {
			t.Errorf("%+v: expected 30 ms of CPU and 10 ms of waiting", e)
		}
	}
	// Four steps of 15, 10, 10 and 15 ms with this cv have the log's variance, 125.
	if cv := math.Sqrt(125.0 / 650); count != 10001 || len(endpoints) > maxEndpoints || math.Abs(endpoints[1].CV-cv) > 1e-3 {
		t.Errorf("%d requests in %d endpoints, cv %v; expected cv %v", count, len(endpoints), endpoints[1].CV, cv)
	}
	if e := endpoints[0]; e.Name != "admin_reports_show" || e.DB != 20*time.Second {
		t.Errorf("the slow endpoint is %+v", e)
	}
}

func TestRecordingsAreAssignedByServiceName(t *testing.T) {
	var files []series.Recording
	for name, requests := range map[string]int{"shop.csv": 60, "shop-admin.csv": 120} {
		path := filepath.Join(t.TempDir(), name)
		os.WriteFile(path, fmt.Appendf(nil, "time,requests,cpu\n2026-03-02 09:00,%d,5\n2026-03-02 09:01,%[1]d,5\n", requests), 0o666)
		files = append(files, series.Recording{Path: path, Format: series.CSV})
	}
	tokyo := series.Options{Location: time.FixedZone("", 9*3600)}
	r, err := Open(t.Context(), inputfile.OS, files, []string{"shop", "shop-admin", "api"}, "", tokyo)
	if err != nil {
		t.Fatal(err)
	}
	for service, expected := range map[string]float64{"shop": 1, "shop-admin": 2} {
		traffic, err := r.ReadTraffic(service, "", tokyo)
		if err != nil || traffic.Rates[0] != expected {
			t.Fatalf("%s: traffic is %+v, error %v; expected %g requests a second", service, traffic, err, expected)
		}
		if cpu, _ := r.FindMetric(service, series.CPU); !cpu.Points[0].At.Equal(time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)) {
			t.Errorf("%s: the CPU begins at %v, not in the traffic's zone", service, cpu.Points[0].At)
		}
	}
	if traffic, err := r.ReadTraffic("api", "", series.Options{}); traffic != nil || err != nil {
		t.Errorf("api: traffic is %+v, error %v; expected neither", traffic, err)
	}
}

func TestReadsUseTheFileSystemAndContext(t *testing.T) {
	fsys := fstest.MapFS{"web.log": {Data: []byte("time=2026-03-02T12:00:00Z controller=A action=b duration=5\n")}}
	ctx, cancel := context.WithCancel(t.Context())
	r, err := Open(ctx, fsys, []series.Recording{{Path: "web.log", Format: series.RailsLog}}, []string{"web"}, "web", series.Options{})
	if err != nil {
		t.Fatal(err)
	}
	const arn = "arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/web/1"
	traffic, err := r.ReadTraffic("web", "", series.Options{TargetGroup: arn})
	if err != nil || traffic == nil {
		t.Fatalf("traffic is %v, error %v; expected one request", traffic, err)
	}
	if keys := fmt.Sprint(traffic.ListScenarioKeys()); !strings.Contains(keys, ":ACCOUNT:targetgroup/web/") {
		t.Errorf("keys are %s, expected the ARN without its account number", keys)
	}
	cancel()
	_, trafficErr := r.ReadTraffic("web", "", series.Options{})
	_, _, endpointsErr := r.ReadEndpoints("web", 0)
	if !errors.Is(trafficErr, context.Canceled) || !errors.Is(endpointsErr, context.Canceled) {
		t.Errorf("errors are %v and %v, expected context.Canceled", trafficErr, endpointsErr)
	}
}
