package findings

import (
	"fmt"

	"github.com/ecssim/ecssim/internal/bottleneck"
)

// CodeMetricUnavailable reports a policy on a metric that its kind of service does not have.
const CodeMetricUnavailable Code = "metric-unavailable"

func init() {
	registerChecks(check{code: CodeMetricUnavailable, isStatic: true, detect: detectUnavailableMetrics})
}

func detectUnavailableMetrics(s service) (findings []Finding) {
	for _, p := range s.Policies {
		metric, hasMetric := p.GetMetric()
		source := s.FindMetricSource(metric)
		if !hasMetric || source.HasMetric(metric.Name) {
			continue
		}
		counterpart := metric.Name.GetInfo().Counterpart
		f := Finding{Severity: Error, Title: fmt.Sprintf("Policy %s reads %s, which a %s service does not have; its metric is %s", p.Name, metric.Name, source.Kind, counterpart)}
		var measurement string
		if !s.CanScaleOut() {
			impact := s.measureImpact(func(m *minute) bool {
				return m.IsDegraded && (m.Resource == bottleneck.CPU || m.Resource == bottleneck.Threads)
			})
			f.impactScore, f.explainedMinutes, f.causedMinutes = impact.computeScore(), impact.minutes, impact.minutes
			if impact.isSignificant() {
				measurement = s.describeImpact(impact) + "."
			}
		}
		f.Message = joinSentences(fmt.Sprintf("No load on %s changes %s, so the policy cannot follow it.", source.Name, metric.Name), measurement)
		f.offer(Remedy{fmt.Sprintf("Use %s, which measures how %ss wait, or set the policy's service to one that has %s.", counterpart, source.GetWorkNoun(), metric.Name),
			setPolicyKey(p.Name, "metric", string(counterpart))})
		findings = append(findings, f)
	}
	return findings
}
