package plots

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/redact"
	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

// buildServicePanels returns the panels of a service that have nonzero data. The
// first five are the same for any service with traffic, so that columns align.
func (r Runs) buildServicePanels(service string) []Panel {
	cpu := r.buildMetricPanel(service, metrics.CPU, func(m *sim.Minute) float64 { return m.CPU })
	memory := r.buildMetricPanel(service, metrics.Memory, func(m *sim.Minute) float64 { return m.Memory })
	if r.findServiceRuns(service)[0].spec.Memory.Assumed {
		memory.Note = "usage is assumed"
	}
	panels := []Panel{r.buildTrafficPanel(service), r.buildTaskPanel(service), cpu, memory, r.buildLatencyPanel(service)}
	panels = append(panels, r.buildErrorPanels(service)...)

	backlog := r.buildMinutePanel(service, "requests waiting for a thread", "requests", func(m *sim.Minute) float64 { return m.Backlog })
	if r.isWorker(service) {
		backlog.Title, backlog.Unit = formatPanelTitle(service, "jobs in the queue"), "jobs"
		backlog.Levels = r.listThresholds(service, metrics.QueueDepth)
		age := r.buildMetricPanel(service, metrics.QueueAge, func(m *sim.Minute) float64 { return m.OldestJob.Seconds() })
		panels = append(panels, backlog, age)
	} else if backlog.getMaximum() >= 1 {
		panels = append(panels, backlog)
	}
	return slices.DeleteFunc(panels, Panel.isAllZero)
}

// buildErrorPanels returns a panel for each cause of which the service had errors.
func (r Runs) buildErrorPanels(service string) (panels []Panel) {
	for cause := range sim.Cause(len(sim.Errors{})) {
		if slices.ContainsFunc(r.findServiceRuns(service), func(s serviceRun) bool { return s.result.Errors[cause] > 0 }) {
			panels = append(panels, r.buildErrorPanel(service, cause))
		}
	}
	return panels
}

func (r Runs) isWorker(service string) bool {
	return r.findServiceRuns(service)[0].spec.Kind == sim.Worker
}

// buildMinutePanel overlays one per-minute value of a service from every variant.
func (r Runs) buildMinutePanel(service, title, unit string, value func(*sim.Minute) float64) Panel {
	panel := Panel{Title: formatPanelTitle(service, title), Unit: unit, Marks: r.listEventMarks(service)}
	for _, s := range r.findServiceRuns(service) {
		panel.Series = append(panel.Series, s.buildMinuteSeries(func(i int) float64 { return value(&s.result.Minutes[i]) }))
	}
	return panel
}

// buildMetricPanel is buildMinutePanel for a scaling metric, with its label, its unit and the policies' thresholds.
func (r Runs) buildMetricPanel(service string, metric metrics.Name, value func(*sim.Minute) float64) Panel {
	info := metric.GetInfo()
	panel := r.buildMinutePanel(service, info.Label+" ("+info.Unit+")", info.Unit, value)
	panel.Levels = r.listThresholds(service, metric)
	return panel
}

// formatPanelTitle shortens a long name, so that truncation does not remove title.
func formatPanelTitle(service, title string) string {
	const maxCount = 24
	// An account number that is cut in two could not be redacted later.
	if name := []rune(redact.MaskAccounts(service)); len(name) > maxCount {
		service = string(name[:maxCount/2]) + "…" + string(name[len(name)-maxCount/2:])
	}
	return service + ": " + title
}

func (p Panel) getMaximum() float64 {
	e := newExtent()
	for _, s := range p.Series {
		e.addValues(s.Y...)
	}
	return e.maximum
}

func (p Panel) isAllZero() bool { return p.getMaximum() <= 0 }

func (r Runs) buildTrafficPanel(service string) Panel {
	noun := "requests"
	if r.isWorker(service) {
		noun = "jobs"
	}
	return r.buildMinutePanel(service, noun+" a second", noun+"/s", func(m *sim.Minute) float64 { return float64(m.Requests) / float64(m.Seconds) })
}

// buildTaskPanel marks incidents as dots on the line of the variant that had them.
func (r Runs) buildTaskPanel(service string) Panel {
	panel := Panel{Title: formatPanelTitle(service, "running tasks"), Unit: "tasks", Whole: true, OffsetOverlaps: true, Marks: r.listEventMarks(service)}
	var dots []Series
	var kinds []string
	for _, s := range r.findServiceRuns(service) {
		line := Series{Name: s.Config.Name, Shape: Steps, Annotations: s.annotateTaskCount(r.buildTimeAxis())}
		for _, count := range s.result.Counts {
			if n := float64(count.Running); len(line.Y) == 0 || n != line.Y[len(line.Y)-1] {
				line.X, line.Y = append(line.X, count.At.Seconds()), append(line.Y, n)
			}
			if count.Desired >= count.Max && count.Max > count.Min {
				panel.addLevel(float64(count.Max), "max_tasks")
			}
		}
		line.X, line.Y = append(line.X, s.Result.Duration.Seconds()), append(line.Y, math.NaN())
		panel.Series = append(panel.Series, line)

		incidents := Series{Name: s.Config.Name, Shape: Dots}
		for _, incident := range s.Result.Incidents {
			at, kind := incident.At.Seconds(), replaceUnderscores(string(incident.Type))
			if incident.Service != service || incident.Type == sim.DeployStarted {
				continue
			}
			if !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
			// A dot is about 1/150 of a panel wide, so closer ones would overlap.
			if n := len(incidents.X); n > 0 && at-incidents.X[n-1] < s.Result.Duration.Seconds()/150 {
				continue
			}
			next, _ := slices.BinarySearch(line.X, at)
			incidents.X, incidents.Y = append(incidents.X, at), append(incidents.Y, line.Y[max(0, next-1)])
			incidents.Labels = append(incidents.Labels, kind)
		}
		if len(incidents.X) > 0 {
			dots = append(dots, incidents)
		}
	}
	if panel.Series = append(panel.Series, dots...); len(kinds) > 0 {
		panel.Note = "dots: " + strings.Join(kinds, ", ")
	}
	return panel
}

func replaceUnderscores(name string) string { return strings.ReplaceAll(name, "_", " ") }

// buildLatencyPanel shows the highest percentile that the SLO limits, and otherwise p95.
func (r Runs) buildLatencyPanel(service string) Panel {
	name, getPercentile := "p95", func(l sim.Latency) float64 { return l.P95.Seconds() }
	var limit float64
	if slo := r.findServiceRuns(service)[0].spec.SLO; slo != nil {
		switch {
		case slo.P99 > 0:
			name, getPercentile = "p99", func(l sim.Latency) float64 { return l.P99.Seconds() }
		case slo.P95 == 0 && slo.P50 > 0:
			name, getPercentile = "p50", func(l sim.Latency) float64 { return l.P50.Seconds() }
		}
		limit = getPercentile(sim.Latency{P50: slo.P50, P95: slo.P95, P99: slo.P99})
	}
	panel := r.buildMinutePanel(service, name+" latency (s, log scale)", "s", func(m *sim.Minute) float64 {
		if m.Latency.Count == 0 {
			return math.NaN()
		}
		return getPercentile(m.Latency)
	})
	if panel.Log = true; limit > 0 {
		panel.addLevel(limit, "SLO")
	}
	return panel
}

var causeTitles = [len(sim.Errors{})]string{
	sim.PoolTimeout:        "pool timeouts",
	sim.GatewayTimeout:     "gateway timeouts",
	sim.Rejected:           "rejected requests",
	sim.NoTask:             "no_task errors",
	sim.TaskLost:           "task_lost errors",
	sim.PoolerTimeout:      "pooler timeouts",
	sim.TooManyConnections: "refused connections",
	sim.RequestTimeout:     "request timeouts",
	sim.DependencyTimeout:  "dependency timeouts",
}

func (r Runs) buildErrorPanel(service string, cause sim.Cause) Panel {
	panel := r.buildMinutePanel(service, causeTitles[cause]+" a minute", "errors/min", func(m *sim.Minute) float64 {
		return float64(m.Errors[cause]) * 60 / float64(m.Seconds)
	})
	if panel.Whole = true; panel.isAllZero() {
		panel.Note = "none"
	}
	return panel
}

func (r Runs) buildPoolWaiterPanel(service string) Panel {
	return r.buildMinutePanel(service, "threads waiting for a connection", "threads", func(m *sim.Minute) float64 { return m.PoolWaiters })
}

// buildSharedPanels shows the database and the instances, where a variant has them.
func (r Runs) buildSharedPanels() []Panel {
	connections := Panel{Title: "database: open connections", Unit: "connections", Whole: true}
	cpu := Panel{Title: "database: CPU (%)", Unit: "%", Levels: []Mark{{At: 100}}}
	poolerWaiters := Panel{Title: "pooler: threads waiting for a connection"}
	instances := Panel{Title: "cluster: instances", Unit: "instances", Whole: true}
	for _, v := range r.Variants {
		add := func(panel *Panel, value func(sim.SharedMinute) float64) {
			panel.Series = append(panel.Series, v.buildMinuteSeries(func(i int) float64 { return value(v.Result.Minutes[i]) }))
			panel.Marks = r.listEventMarks("")
		}
		add(&connections, func(m sim.SharedMinute) float64 { return float64(m.Connections) })
		if limit := v.Config.Database.MaxConnections; limit > 0 {
			connections.addLevel(float64(limit), "max_connections")
		}
		if v.Config.Database.VCPUs > 0 {
			add(&cpu, func(m sim.SharedMinute) float64 { return m.DatabaseCPU })
		}
		if v.Config.Database.Pooler != nil {
			add(&poolerWaiters, func(m sim.SharedMinute) float64 { return m.PoolerWaiters })
		}
		if v.Config.Cluster != nil {
			add(&instances, func(m sim.SharedMinute) float64 { return m.Instances })
		}
	}
	return slices.DeleteFunc([]Panel{connections, poolerWaiters, cpu, instances}, Panel.isAllZero)
}

func (p *Panel) addLevel(at float64, name string) {
	if level := (Mark{at, name + " " + metrics.FormatNumber(at)}); !slices.Contains(p.Levels, level) {
		p.Levels = append(p.Levels, level)
	}
}

// listThresholds returns the targets and step bounds of the policies that use a metric
// of the service.
func (r Runs) listThresholds(service string, name metrics.Name) []Mark {
	var targets, steps []float64
	for _, v := range r.Variants {
		for _, owner := range v.Config.Services {
			for _, p := range owner.Policies {
				if m, ok := p.GetMetric(); !ok || m.Name != name || cmp.Or(m.Service, owner.Name) != service {
					continue
				}
				switch {
				case p.TargetTracking != nil:
					targets = append(targets, p.TargetTracking.Target)
				case p.Predictive != nil:
					targets = append(targets, p.Predictive.Target)
				case p.Step != nil:
					steps = append(steps, listStepBounds(p.Step)...)
				}
			}
		}
	}
	return append(buildLevels("target", targets), buildLevels("steps at", steps)...)
}

// listStepBounds omits bounds above both 100 and 3 times the alarm's threshold, which would compress the Y axis.
func listStepBounds(step *policy.Step) (values []float64) {
	for _, alarm := range step.BuildAlarms() {
		values = append(values, alarm.Threshold)
		for _, interval := range alarm.Intervals {
			for _, bound := range []float64{interval.Lower, interval.Upper} {
				if bound > 0 && bound <= max(100, 3*alarm.Threshold) {
					values = append(values, bound)
				}
			}
		}
	}
	return values
}

// buildLevels prefixes name to only the first, so that the note reads "steps at 50, 61, 71".
func buildLevels(name string, values []float64) (marks []Mark) {
	slices.Sort(values)
	for _, v := range slices.Compact(values) {
		marks = append(marks, Mark{v, strings.TrimSpace(name + " " + metrics.FormatNumber(v))})
		name = ""
	}
	return marks
}

// listEventMarks marks the events of any variant that affect service; "" selects all.
func (r Runs) listEventMarks(service string) (marks []Mark) {
	for _, v := range r.Variants {
		for _, e := range v.Config.Events {
			mark := Mark{e.At.Seconds(), replaceUnderscores(string(e.Type))}
			if (service == "" || e.IsTargeting(service)) && !slices.Contains(marks, mark) {
				marks = append(marks, mark)
			}
		}
	}
	return marks
}
