package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/evaluate"
	"github.com/ecssim/ecssim/internal/findings"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

func hasOwnSLO(slos []evaluate.SLO) bool {
	return slices.ContainsFunc(slos, func(slo evaluate.SLO) bool { return !slo.Assumed })
}

func describeRunSLOs(runs []evaluate.Run) document.Text {
	var servicesBySLO nameGroups[evaluate.SLO]
	for _, run := range runs {
		for i, slo := range run.SLOs {
			servicesBySLO.addName(slo, run.Config.Services[i].Name)
		}
	}
	return describeSLOs(servicesBySLO)
}

// describeSLOs states each effective SLO, and which of them are defaults.
func describeSLOs(servicesBySLO nameGroups[evaluate.SLO]) document.Text {
	var sentences, defaults []string
	for _, group := range servicesBySLO {
		names, limits := format.ShortList(group.names), describeSLO(&group.value.SLO)
		if group.value.Assumed {
			defaults = append(defaults, fmt.Sprintf("for %s, %s", names, limits))
		} else {
			sentences = append(sentences, fmt.Sprintf("The SLO for %s is %s.", names, limits))
		}
	}
	if len(defaults) > 0 {
		sentences = append(sentences, fmt.Sprintf("With no [slo], a default SLO is assumed that only detects overload: %s. Add an [slo] with what your users expect.",
			strings.Join(defaults, "; ")))
	}
	return document.Text(strings.Join(sentences, " "))
}

// describeSLO returns a noun phrase, such as "errors within 0.1% in every 5 min".
func describeSLO(slo *sim.SLO) string {
	var limits []string
	if slo.ErrorRate < 1 {
		limits = append(limits, "errors within "+format.Percent(slo.ErrorRate))
	}
	for _, objective := range evaluate.ListObjectives(slo, sim.Latency{}) {
		limits = append(limits, objective.Name+" within "+format.Duration(objective.Limit))
	}
	return fmt.Sprintf("%s in every %s", format.ShortList(limits), formatWindow(slo))
}

func formatWindow(slo *sim.SLO) string { return format.Number(slo.Window.Minutes()) + " min" }

// isFinalStateFailure reports a failure that errors and latencies do not show.
func isFinalStateFailure(failure evaluate.Failure) bool { return failure.Reason != evaluate.SLOMissed }

// describeFailure returns a clause that starts with a lower-case article.
func describeFailure(variant *scenarios.Variant, failure evaluate.Failure) string {
	service := variant.Config.Services[failure.Service]
	queue := fmt.Sprintf("the queue of %s ended at %s", service.Name, format.Plural(failure.QueuedCount, getUnit(service)))
	switch failure.Reason {
	case evaluate.OverCapacity:
		return fmt.Sprintf("%s, with the load at %s of its maximum capacity", queue, format.Percent(failure.Utilization))
	case evaluate.QueueTooLong:
		return fmt.Sprintf("%s, whose latency would reach %s (limit %s)", queue, format.Duration(failure.Latency.Actual), format.Duration(failure.Latency.Limit))
	case evaluate.QueueGrowing:
		return queue + " and was still growing"
	case evaluate.DeployStalled:
		return fmt.Sprintf("the deploy of %s at %s stalled", service.Name, findings.FormatRunTime(variant, failure.DeployStart))
	}
	return fmt.Sprintf("%s missed the SLO at %s", service.Name, findings.FormatRunTime(variant, failure.At))
}

type failureJSON struct {
	Reason  evaluate.Reason `json:"reason"`
	Service string          `json:"service"`
	At      int             `json:"at_s"`
	Message string          `json:"message"`
}

func newFailuresJSON(variant *scenarios.Variant, verdict evaluate.Verdict) []failureJSON {
	return mapSlice(verdict.Failures, func(failure evaluate.Failure) failureJSON {
		return failureJSON{failure.Reason, variant.Config.Services[failure.Service].Name, toWholeSeconds(failure.At), describeFailure(variant, failure)}
	})
}

type effectiveSLOJSON struct {
	Assumed   bool    `json:"assumed"`
	ErrorRate float64 `json:"error_rate"`
	P50       float64 `json:"p50_ms,omitzero"`
	P95       float64 `json:"p95_ms,omitzero"`
	P99       float64 `json:"p99_ms,omitzero"`
	Window    int     `json:"window_s"`
}

func newEffectiveSLOJSON(slo evaluate.SLO) effectiveSLOJSON {
	return effectiveSLOJSON{slo.Assumed, slo.ErrorRate, toMilliseconds(slo.P50), toMilliseconds(slo.P95), toMilliseconds(slo.P99), toWholeSeconds(slo.Window)}
}
