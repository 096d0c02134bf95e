// Package backtest replays a service's recorded traffic, and measures the
// simulation's error against the recorded task counts, CPU and scaling activities.
//
// [Run] lists the stages: read the history, start from the recorded state
// (state.go), simulate, and compare (compare.go).
package backtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/internal/aws/terraform"
	"github.com/ecssim/ecssim/internal/calibrate"
	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/parallel"
	"github.com/ecssim/ecssim/internal/repository"
	"github.com/ecssim/ecssim/internal/series"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// Options select the recorded service and how its traffic is read.
type Options struct {
	Service  string // empty is the scenario's only service, or its only web service
	Traffic  series.Options
	Progress parallel.Progress
}

// Result compares a simulation with the recording.
type Result struct {
	Variant   scenarios.Variant // as it was replayed
	Service   int               // index into its services
	Simulated *sim.ServiceResult

	Tasks, CPU    *Comparison // nil where nothing was recorded
	TaskCountKind string      // which tasks Tasks counts: "running", "desired", ...
	Activities    *Activities // nil if none were recorded
	Notes         []string
}

// history is the recorded data of one service.
type history struct {
	traffic    *calibrate.Traffic
	cpu, tasks *calibrate.Metric
	changes    []aws.ScalingActivity // of the desired count, oldest first
}

// Run simulates the variant with the traffic in paths, and compares it with their other recordings.
func Run(ctx context.Context, v scenarios.Variant, paths []string, options Options) (*Result, error) {
	r := &Result{Variant: v}
	var err error
	if r.Service, err = selectService(v.Config, options.Service); err != nil {
		return nil, err
	}
	h, err := inputfile.RunCancellable(ctx, func() (history, error) { return r.readHistory(ctx, paths, options.Traffic) })
	if err != nil {
		return nil, err
	}
	if err := r.applyTraffic(ctx, h.traffic); err != nil {
		return nil, err
	}
	origin := r.Variant.Config.Start
	if h.traffic != nil && h.traffic.Start.IsZero() {
		origin = h.traffic.GetOrigin()
	}
	r.setStartingState(h, origin)
	r.setAlarmSeconds(r.listRealChanges(h.changes, origin, math.MaxInt64)) // activities after the run also reveal an alarm's second
	results, err := parallel.RunAll(ctx, []sim.Config{r.Variant.Config}, options.Progress)
	if err != nil {
		return nil, err
	}
	r.Simulated = &results[0].Services[r.Service]
	r.compareHistory(h, origin)
	if r.Tasks == nil && r.CPU == nil && r.Activities == nil {
		end := origin.Add(r.Variant.Config.Duration)
		return nil, fmt.Errorf("nothing was recorded between %s and %s, which is the time replayed; export CPU, task counts and activities for the same hours as the requests",
			origin.Format(time.RFC3339), end.Format(time.RFC3339))
	}
	return r, nil
}

func (r *Result) getService() *sim.Service { return &r.Variant.Config.Services[r.Service] }

func (r *Result) addNote(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func listServiceNames(cfg sim.Config) (names []string) {
	for _, s := range cfg.Services {
		names = append(names, s.Name)
	}
	return names
}

func selectService(cfg sim.Config, name string) (int, error) {
	var found []int
	for i, s := range cfg.Services {
		if s.Name == name || name == "" && (s.Kind == sim.Web || len(cfg.Services) == 1) {
			found = append(found, i)
		}
	}
	if len(found) != 1 {
		return 0, fmt.Errorf("--service must name the recorded service, one of %s", strings.Join(listServiceNames(cfg), ", "))
	}
	if s := cfg.Services[found[0]]; len(s.Endpoints) == 0 {
		return 0, fmt.Errorf("service %s defines no work per request; give it an endpoint, or [%s]",
			s.Name, scenarios.Path("service", s.Name, "observed"))
	}
	return found[0], nil
}

// getTrafficValue returns the scenario's value of one of the service's traffic keys, unquoted.
func (r *Result) getTrafficValue(key string) string {
	path := scenarios.Path("service", r.getService().Name, "traffic", key)
	return strings.Trim(r.Variant.GetValueText(path), `"`)
}

func (r *Result) readHistory(ctx context.Context, paths []string, options series.Options) (h history, err error) {
	files, err := repository.ListFiles(inputfile.WithContext(ctx, inputfile.OS), paths)
	if err != nil {
		return h, err
	}
	files = slices.DeleteFunc(files, func(file repository.File) bool { return terraform.IsSourceFile(file.Path) }) // source holds no history
	inventory, err := aws.ReadInventory(ctx, inputfile.OS, files, aws.Options{})
	if err != nil {
		return h, err
	}
	name := r.getService().Name
	// The scenario's timezone and date_order are the defaults for the recordings.
	if zone := r.getTrafficValue("timezone"); options.Location == nil && zone != "" {
		options.Location, _ = time.LoadLocation(zone) // the loader has checked it
	}
	options.DateOrder = cmp.Or(options.DateOrder, r.getTrafficValue("date_order"))
	recordings, err := calibrate.Open(ctx, inputfile.OS, inventory.Recordings, listServiceNames(r.Variant.Config), name, options)
	if err != nil {
		return h, err
	}
	if h.traffic, err = recordings.ReadTraffic(name, r.getTrafficValue("target_group"), options); err != nil {
		return h, err
	}
	if h.cpu, err = recordings.FindMetric(name, series.CPU); err != nil {
		return h, err
	}
	if h.changes, err = inventory.ListActivities(name); err != nil {
		return h, err
	}
	if h.tasks, err = recordings.FindMetric(name, series.Tasks); err != nil {
		return h, err
	}
	desired, err := recordings.FindMetric(name, series.DesiredTasks)
	if err != nil {
		return h, err
	}
	if desired != nil && h.changes == nil {
		for _, p := range desired.Points {
			h.changes = append(h.changes, aws.ScalingActivity{At: p.At, DesiredCount: int(math.Round(p.Value))})
		}
	}
	r.Notes = append(r.Notes, recordings.Notes...)
	if unused := recordings.ListUnusedFiles(); unused != nil {
		r.addNote("Not used: %s.", strings.Join(unused, ", "))
	}
	if h.cpu == nil && h.tasks == nil && h.changes == nil {
		return h, errors.New("the files hold nothing to compare with. Give CPUUtilization, a task count or the output of " +
			"`aws application-autoscaling describe-scaling-activities`; in a CSV file, call the columns cpu, tasks and desired")
	}
	if h.cpu == nil {
		r.addNote("CPU is not compared: the files have no series of numbers with the average CPU.")
	}
	return h, nil
}

// applyTraffic sets the variant's traffic, start and duration from t. If t is nil, they are unchanged.
func (r *Result) applyTraffic(ctx context.Context, t *calibrate.Traffic) (err error) {
	scenarioTraffic := r.getService().Traffic
	hasScenarioTraffic := len(scenarioTraffic.Rates)+len(scenarioTraffic.Points)+len(scenarioTraffic.Arrivals)+len(scenarioTraffic.EnqueuedBy) > 0
	switch {
	case t != nil:
		if r.Variant, err = r.Variant.WithContext(ctx, r.buildTrafficSettings(t)...); err != nil {
			return err
		}
	case hasScenarioTraffic && r.Variant.HasStart && r.Variant.Config.Duration > 0:
		r.addNote("The files hold no requests, so the scenario's own traffic is replayed.")
	default:
		return errors.New("the files hold no requests, and the scenario has no traffic with a date; add RequestCount or an ALB log")
	}
	cfg := &r.Variant.Config
	r.Notes = slices.Concat(r.Variant.Notes, r.Notes)
	if len(cfg.Events) > 0 {
		r.addNote("The scenario's events are replayed too. Remove any that did not happen.")
	}
	if len(cfg.Services) > 1 {
		r.addNote("The other services keep the scenario's traffic.")
	}
	cfg.Services = slices.Clone(cfg.Services) // setStartingState changes one
	return nil
}

// buildTrafficSettings returns the overrides that replace the service's traffic with t.
func (r *Result) buildTrafficSettings(t *calibrate.Traffic) []scenarios.Setting {
	v, name := &r.Variant, r.getService().Name
	traffic := func(key string, value any) scenarios.Setting {
		return scenarios.Set(value, "service", name, "traffic", key)
	}
	settings := []scenarios.Setting{
		{Path: scenarios.Path("service", name, "traffic")}, // no value removes the table
		traffic("file", t.Path),
		scenarios.Set(t.GetDuration(), "duration"),
	}
	for _, f := range t.ListScenarioKeys() {
		settings = append(settings, traffic(f.Key, f.Value))
	}
	if t.IsPartial { // the scale corrects for a log that covers only some tasks
		settings = append(settings, traffic("scale", r.getService().Traffic.Scale))
	}
	if t.Start.IsZero() || v.HasStart && t.Start.Equal(v.Config.Start) {
		return settings
	}
	settings = append(settings, scenarios.Set(t.Start, "start"))
	if len(v.Config.Events) > 0 {
		settings = append(settings, scenarios.Setting{Path: "event"})
		r.addNote("The scenario's events are left out, since its start is not the recording's.")
	}
	return settings
}
