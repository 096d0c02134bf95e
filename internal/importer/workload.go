package importer

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/ecssim/ecssim/internal/calibrate"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/redact"
	"github.com/ecssim/ecssim/internal/series"
	"github.com/ecssim/ecssim/scenarios"
)

// The assumed work of a request and of a job when there is no recording: typical of Rails, not measured.
var (
	defaultRequest = calibrate.Endpoint{Name: "request", CPU: 25 * time.Millisecond, DB: 20 * time.Millisecond}
	defaultJob     = calibrate.Endpoint{Name: "job", CPU: 100 * time.Millisecond, DB: 100 * time.Millisecond}
)

// placeholderPoints are a ramp, a plateau and a spike, as {minute, multiple of the base rate}.
var placeholderPoints = [][2]float64{{0, 1}, {15, 1}, {35, 2}, {60, 2}, {61, 4}, {71, 4}, {75, 2}, {90, 1}, {120, 1}}

// workloadBuilder sets the traffic and endpoint keys of services from recordings.
type workloadBuilder struct {
	*diagnostics
	recordings      *calibrate.Recordings
	outputDirectory string
}

// addWorkloads gives each service traffic and endpoints, the same before and after a plan.
// allNames includes the services that are not imported, so that their recordings are not used for others.
func addWorkloads(ctx context.Context, d *diagnostics, options Options, all []*service, allNames []string, files []series.Recording) error {
	names := listServiceNames(all)
	recordings, err := calibrate.Open(ctx, inputfile.OS, files, allNames, findMainService(all), options.Traffic)
	if err != nil {
		return err
	}
	w := &workloadBuilder{d, recordings, options.OutputDirectory}
	first, traffic := map[string]*service{}, map[string]*calibrate.Traffic{}
	recorded := false
	for _, s := range all {
		if first[s.name] == nil {
			trafficOptions := options.Traffic
			trafficOptions.HealthCheckPath = cmp.Or(trafficOptions.HealthCheckPath, s.healthCheckPath)
			t, err := recordings.ReadTraffic(s.name, s.getTargetGroupName(), trafficOptions)
			if err != nil {
				return err
			}
			first[s.name], traffic[s.name], recorded = s, t, recorded || t != nil
		}
	}
	for _, name := range names {
		// The keys are set on a copy, and then appended to the current and the planned service.
		work := *first[name]
		work.entries = nil
		if err := w.setWorkload(&work, traffic[name], recorded); err != nil {
			return err
		}
		for _, s := range all {
			if s.name == name {
				s.addWorkloadEntries(work.entries, traffic[name] != nil)
			}
		}
	}
	for _, note := range recordings.Notes {
		w.addNote("%s", note)
	}
	if unused := recordings.ListUnusedFiles(); unused != nil {
		w.addNote("Not used: %s. Each service uses one traffic recording. With several services, put the service's name in the label or file name, or pass --service.",
			format.Sample(unused))
	}
	return nil
}

// findMainService returns the name of the only service, else of the only web service, else "".
func findMainService(all []*service) string {
	names := listServiceNames(all)
	if len(names) > 1 {
		names = listServiceNames(slices.DeleteFunc(slices.Clone(all), func(s *service) bool { return s.isWorker }))
	}
	if len(names) != 1 {
		return ""
	}
	return names[0]
}

// addWorkloadEntries appends the workload's keys. The current desired count does not apply to the start
// of a recording, so it is removed for a service that has both policies and a recording.
func (s *service) addWorkloadEntries(work []entry, recorded bool) {
	tasks := scenarios.Path("service", s.name, "tasks")
	hasRecordedCount := slices.ContainsFunc(work, func(e entry) bool { return e.path == tasks })
	if hasPolicies := s.policies != nil; hasPolicies && (recorded || hasRecordedCount) {
		s.entries = slices.DeleteFunc(s.entries, func(e entry) bool { return e.path == tasks })
	} else {
		work = slices.DeleteFunc(slices.Clone(work), func(e entry) bool { return e.path == tasks })
	}
	s.entries = append(s.entries, work...)
}

// setWorkload sets the keys of a service's traffic and endpoints.
func (w *workloadBuilder) setWorkload(s *service, traffic *calibrate.Traffic, anyRecorded bool) error {
	fit := w.fitCPU(s, traffic)
	endpoints, summary, err := w.recordings.ReadEndpoints(s.name, fit.CPUPerRequest)
	if err != nil {
		return err
	}
	cpuOrigin, otherOrigin := "fitted to CloudWatch's CPU", "read from the log"
	switch {
	case endpoints == nil:
		e := defaultRequest
		if s.isWorker {
			e = defaultJob
		}
		e.CPU, otherOrigin = cmp.Or(fit.CPUPerRequest, e.CPU), "assumed"
		if fit.CPUPerRequest == 0 {
			cpuOrigin = "assumed"
			w.addGroupedNote(s.name,
				"Assumed: the CPU and database time per request or job of %s. Results depend on them: replace the endpoint with [service.NAME.observed], or import metrics and a lograge log too.")
		}
		endpoints = []calibrate.Endpoint{e}
	case fit.CPUPerRequest == 0 && endpoints[0].IsCPULogged:
		cpuOrigin = otherOrigin
		w.addNote("Endpoints of %s: %s.", s.name, summary)
	case fit.CPUPerRequest == 0:
		cpuOrigin = "assumed: all the logged time outside the database"
		w.addNote("Assumed: all the time that %s logs outside the database is CPU, which is an upper bound. Add CPU metrics to fit it.",
			s.name)
		fallthrough
	default:
		w.addNote("Endpoints of %s: %s.", s.name, summary)
	}
	if traffic != nil {
		if err := w.setTraffic(s, traffic); err != nil {
			return err
		}
	} else {
		w.setPlaceholderTraffic(s, endpoints, anyRecorded)
	}
	w.setEndpoints(s, endpoints, cpuOrigin, otherOrigin)
	return nil
}

// setEndpoints sets the endpoint keys. cpuOrigin is the comment on cpu, and otherOrigin on the other keys.
func (w *workloadBuilder) setEndpoints(s *service, endpoints []calibrate.Endpoint, cpuOrigin, otherOrigin string) {
	for _, e := range endpoints {
		table := scenarios.Path("endpoint", e.Name) + "."
		if e.Count > 0 {
			w.setKey(s, table+"share", e.Count, otherOrigin)
		}
		w.setKey(s, table+"cpu", roundDuration(e.CPU), cpuOrigin)
		w.setKey(s, table+"db", roundDuration(e.DB), otherOrigin)
		if s.placeholderQueue != "" {
			w.setKey(s, table+"queue", s.placeholderQueue, "assumed: one that a policy watches")
		}
		if e.IO > 0 {
			w.setKey(s, table+"io", roundDuration(e.IO), "the rest of the logged time")
		}
		if e.Count > 0 {
			w.setKey(s, table+"cv", format.RoundSignificant(e.CV, 2), otherOrigin)
			w.setKey(s, table+"gvl_handovers", false, "the logged times include the waits for the GVL")
		}
	}
}

// fitCPU fits the CPU time per request. If the metrics are insufficient, it returns the zero Fit and notes the reason.
func (w *workloadBuilder) fitCPU(s *service, traffic *calibrate.Traffic) (fit calibrate.Fit) {
	cpu, err := w.recordings.FindMetric(s.name, series.CPU)
	tasks, tasksErr := w.recordings.FindMetric(s.name, series.Tasks)
	if tasks == nil && tasksErr == nil { // the fit excludes the minutes in which desired and running counts differ
		tasks, tasksErr = w.recordings.FindMetric(s.name, series.DesiredTasks)
	}
	err = cmp.Or(err, tasksErr)
	if tasks != nil && traffic != nil {
		if n, ok := tasks.ComputeMean(traffic.Start, traffic.Start.Add(time.Minute)); ok && math.Round(n) <= float64(s.maxTasks) {
			w.setKey(s, "tasks", int(math.Round(n)), "read: the count when the traffic began")
		}
	}
	switch {
	case err != nil:
	case cpu == nil && tasks == nil:
		return fit
	case cpu == nil:
		err = errors.New("the files have no series of its average CPUUtilization")
	case traffic == nil || traffic.IsPartial:
		err = errors.New("the files have no RequestCount or ALB log to fit it against")
	case tasks == nil:
		err = errors.New("the files have no task count; add the SampleCount of CPUUtilization")
	default:
		fit, err = calibrate.FitCPU(traffic, cpu, tasks, float64(s.cpu)/1024, s.workers)
	}
	if err != nil {
		w.addNote("Not calibrated: the CPU of %s, because %v.", s.name, err)
		return fit
	}
	w.addNote("Calibrated %s: %v.", s.name, fit)
	if s.taskDefinition == nil {
		w.addNote("Check: that cost is for the assumed task of %d CPU units. Change both in proportion.", s.cpu)
	}
	w.setKey(s, "idle_cpu", math.Round(fit.IdlePercent*100)/100, "fitted to CloudWatch's CPU")
	return fit
}

func (w *workloadBuilder) setTraffic(s *service, t *calibrate.Traffic) error {
	path, err := redact.MakeRelative(w.outputDirectory, t.Path)
	if err != nil {
		return err
	}
	redacted := redact.MaskPath(path)
	resolved := redact.ExpandHome(redacted)
	if !filepath.IsAbs(resolved) {
		resolved = filepath.Join(w.outputDirectory, resolved)
	}
	if _, err := os.Stat(redact.UnmaskPath(inputfile.OS, resolved)); err != nil && redacted != path {
		w.addNote("Check: ACCOUNT in traffic.file of %s matches several account numbers. Write the number, or move the other files away.", s.name)
	}
	w.setKey(s, "traffic.file", filepath.ToSlash(redacted), "read")
	for _, f := range t.ListScenarioKeys() {
		w.setKey(s, "traffic."+f.Key, f.Value, "")
	}
	w.addNote("Traffic of %s: %s.", s.name, t.Summary)
	if t.IsPartial {
		w.addNote("Check: if that log covers only some of the tasks of %s, set traffic.scale.", s.name)
	}
	return nil
}

// setPlaceholderTraffic sets a base rate that uses at most 25% of the initial tasks' throughput
// and 20% of the maximum tasks', so that the 4x spike stays within 80% of the maximum.
func (w *workloadBuilder) setPlaceholderTraffic(s *service, endpoints []calibrate.Endpoint, isConstant bool) {
	var requests, cpu, total float64
	for _, e := range endpoints {
		n := float64(max(e.Count, 1))
		requests += n
		cpu += n * e.CPU.Seconds()
		total += n * (e.CPU + e.DB + e.IO).Seconds()
	}
	perTask := requests * min(min(float64(s.workers), float64(s.cpu)/1024)/cpu, float64(s.workers*s.threads)/total)
	const maxBaseRate = 500 // requests per second; keeps the first run to a few seconds
	baseRate := format.RoundSignificant(min(perTask*min(0.25*float64(s.initialTasks), 0.2*float64(max(1, s.maxTasks))), maxBaseRate), 2)
	if isConstant { // another service's recording sets the duration
		w.setKey(s, "traffic.rate", baseRate, "assumed: a placeholder, in requests a second")
	} else {
		var points [][]any
		for _, p := range placeholderPoints {
			points = append(points, []any{strconv.Itoa(int(p[0])) + "m", p[1] * baseRate})
		}
		w.setKey(s, "traffic.points", points, "assumed: a placeholder ramp, plateau and spike, in requests a second")
	}
	w.addGroupedNote(s.name, "Assumed: placeholder traffic for %s. Set traffic.file to a recording.")
}

func roundDuration(d time.Duration) time.Duration {
	return time.Duration(format.RoundSignificant(float64(d), 4))
}
