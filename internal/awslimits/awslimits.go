// Package awslimits lists the settings of a scenario that AWS's APIs reject.
//
// Package scenarios accepts these settings, because they can be simulated. It
// enforces the limits that the simulation needs as well, such as an alarm's
// period or min_tasks <= max_tasks, so those are not repeated here.
package awslimits

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// Violation is one setting that AWS rejects.
type Violation struct {
	Path     string // the key's dotted path
	Value    string // as TOML
	Rule     string // what AWS requires, as a clause: "AWS accepts 5 to 300 seconds"
	Accepted string // the nearest value that AWS accepts, as TOML; "" if only the user can choose one
}

// String formats the violation as `path = value: rule`.
func (v Violation) String() string { return fmt.Sprintf("%s = %s: %s", v.Path, v.Value, v.Rule) }

// Quotas of Application Auto Scaling, from its user guide.
const (
	maxPoliciesPerTarget  = 50 // each alarm of a step policy is one policy in AWS
	maxSchedulesPerTarget = 200
	MaxStepsPerPolicy     = 20
)

// Limits that advice must also respect.
const (
	MaxFargateStopTimeout      = 120 * time.Second
	MinSlowStart, MaxSlowStart = 30 * time.Second, 900 * time.Second
	MaxIdleTimeout             = 4000 * time.Second
)

// maxAPIDuration is the largest value of a 32-bit parameter in seconds.
const maxAPIDuration = math.MaxInt32 * time.Second

// FindViolations lists the violations of every service. It reports only values
// that the user gave, never a default.
func FindViolations(variant *scenarios.Variant) (violations []Violation) {
	for i := range variant.Config.Services {
		violations = append(violations, FindServiceViolations(variant, &variant.Config.Services[i])...)
	}
	return violations
}

// FindServiceViolations is FindViolations for one of the variant's services.
func FindServiceViolations(variant *scenarios.Variant, service *sim.Service) []Violation {
	v := validator{variant: variant, service: service}
	v.validateService()
	if service.Kind == sim.Web {
		v.validateLoadBalancer()
	}
	v.validateScalableTarget()
	for _, p := range service.Policies {
		v.validatePolicy(p)
	}
	return v.violations
}

type validator struct {
	variant    *scenarios.Variant
	service    *sim.Service
	violations []Violation
}

func (v *validator) buildPath(keys ...string) string {
	return scenarios.Path(append([]string{"service", v.service.Name}, keys...)...)
}

// reject records a violation if the user gave the key. A nil accepted value means that there is none to suggest.
func (v *validator) reject(path string, value, accepted any, rule string, args ...any) {
	if !v.variant.IsGiven(path) {
		return
	}
	violation := Violation{Path: path, Value: scenarios.FormatValue(value), Rule: fmt.Sprintf(rule, args...)}
	if accepted != nil {
		violation.Accepted = scenarios.FormatValue(accepted)
	}
	v.violations = append(v.violations, violation)
}

// requireSeconds checks a parameter that AWS takes in whole seconds, and returns the nearest accepted value.
func (v *validator) requireSeconds(path string, value, lower, upper time.Duration) time.Duration {
	accepted := min(max(value.Round(time.Second), lower), upper)
	if value < lower || value > upper {
		v.reject(path, value, accepted, "AWS accepts %d to %d seconds", lower/time.Second, upper/time.Second)
	} else if accepted != value {
		v.reject(path, value, accepted, "AWS accepts only whole seconds")
	}
	return accepted
}

func (v *validator) requireCount(path string, value, lower, upper int) {
	if accepted := min(max(value, lower), upper); accepted != value {
		v.reject(path, value, accepted, "AWS accepts %d to %d", lower, upper)
	}
}

// validateService checks the limits of ECS's RegisterTaskDefinition and CreateService.
func (v *validator) validateService() {
	s := v.service
	if v.variant.Config.Cluster == nil && s.StopTimeout > MaxFargateStopTimeout {
		v.reject(v.buildPath("stop_timeout"), s.StopTimeout, MaxFargateStopTimeout, "Fargate accepts at most 120 seconds")
	}
	if s.MaximumPercent == 100 && s.MinimumHealthyPercent == 100 && v.variant.IsGiven(v.buildPath("minimum_healthy_percent")) {
		v.reject(v.buildPath("maximum_percent"), s.MaximumPercent, 200, "ECS does not accept 100 for both this and minimum_healthy_percent")
	}
}

// validateLoadBalancer checks the limits of Elastic Load Balancing's CreateTargetGroup and of the attributes.
func (v *validator) validateLoadBalancer() {
	lb := &v.service.LoadBalancer
	buildPath := func(key string) string { return v.buildPath("load_balancer", key) }
	interval := v.requireSeconds(buildPath("health_check_interval"), lb.HealthCheckInterval, 5*time.Second, 300*time.Second)
	if lb.HealthCheckTimeout.Round(time.Second) >= interval {
		v.reject(buildPath("health_check_timeout"), lb.HealthCheckTimeout, interval-time.Second,
			"AWS requires less than health_check_interval, which is %s", format.Duration(lb.HealthCheckInterval))
	} else {
		v.requireSeconds(buildPath("health_check_timeout"), lb.HealthCheckTimeout, 2*time.Second, 120*time.Second)
	}
	v.requireCount(buildPath("healthy_threshold"), lb.HealthyThreshold, 2, 10)
	v.requireCount(buildPath("unhealthy_threshold"), lb.UnhealthyThreshold, 2, 10)
	if lb.SlowStart != 0 {
		v.requireSeconds(buildPath("slow_start"), lb.SlowStart, MinSlowStart, MaxSlowStart)
	}
	v.requireSeconds(buildPath("idle_timeout"), lb.IdleTimeout, time.Second, MaxIdleTimeout)
	v.requireSeconds(buildPath("deregistration_delay"), lb.DeregistrationDelay, 0, 3600*time.Second)
	v.requireSeconds(buildPath("health_check_grace_period"), lb.GracePeriod, 0, maxAPIDuration)
}

// validateScalableTarget checks the rules that span a service's policies.
func (v *validator) validateScalableTarget() {
	var names, uniqueNames, duplicates []string
	policyCount, scheduleCount := 0, 0
	policyByMetric := map[policy.Metric]string{}
	for _, p := range v.service.Policies {
		names = append(names, p.Name)
		switch {
		case p.Scheduled != nil:
			scheduleCount++
		case p.Step != nil:
			policyCount += len(p.Step.BuildAlarms())
		case p.TargetTracking != nil:
			policyCount++
			// The lag is a parameter of the simulation, not part of AWS's metric specification.
			metric, _ := p.GetMetric()
			metric.Service, metric.Lag = cmp.Or(metric.Service, v.service.Name), 0
			if first, exists := policyByMetric[metric]; exists {
				duplicates = append(duplicates, fmt.Sprintf("%s and %s both track %s", first, p.Name, metric.Name))
				continue
			}
			policyByMetric[metric] = p.Name
		}
		uniqueNames = append(uniqueNames, p.Name)
	}
	path := v.buildPath("policies")
	if len(duplicates) > 0 {
		v.reject(path, names, uniqueNames, "AWS accepts one target tracking policy for each metric, and %s", format.List(duplicates))
	}
	if policyCount > maxPoliciesPerTarget {
		v.reject(path, names, nil, "AWS accepts %d scaling policies for a service, and these make %d", maxPoliciesPerTarget, policyCount)
	}
	if scheduleCount > maxSchedulesPerTarget {
		v.reject(path, names, nil, "AWS accepts %d scheduled actions for a service, and these are %d", maxSchedulesPerTarget, scheduleCount)
	}
}

// validatePolicy checks the limits of Application Auto Scaling's PutScalingPolicy.
func (v *validator) validatePolicy(p policy.Policy) {
	buildPath := func(key string) string { return scenarios.Path("policy", p.Name, key) }
	switch {
	case p.TargetTracking != nil:
		v.requireSeconds(buildPath("scale_out_cooldown"), p.TargetTracking.ScaleOutCooldown, 0, maxAPIDuration)
		v.requireSeconds(buildPath("scale_in_cooldown"), p.TargetTracking.ScaleInCooldown, 0, maxAPIDuration)
	case p.Step != nil:
		v.requireSeconds(buildPath("cooldown"), p.Step.Cooldown, 0, maxAPIDuration)
		if slices.ContainsFunc(p.Step.BuildAlarms(), func(alarm policy.StepAlarm) bool { return len(alarm.Intervals) > MaxStepsPerPolicy }) {
			v.violations = append(v.violations, Violation{Path: buildPath("steps"), Value: fmt.Sprintf("[%d steps]", len(p.Step.Steps)),
				Rule: fmt.Sprintf("AWS's default quota is %d steps for each alarm", MaxStepsPerPolicy)})
		}
	case p.Predictive != nil:
		v.requireSeconds(buildPath("scheduling_buffer_time"), p.Predictive.SchedulingBufferTime, 0, time.Hour)
		if p.Predictive.MaxCapacityBuffer > 0 && !p.Predictive.IncreaseMaxCapacity {
			v.reject(buildPath("max_capacity_buffer"), p.Predictive.MaxCapacityBuffer, 0, "AWS accepts it only with increase_max_capacity")
		}
	}
}
