// Package exporter converts the scaling configuration of a scenario to
// Terraform or CloudFormation source.
package exporter

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/internal/awslimits"
	"github.com/ecssim/ecssim/internal/exporter/codegen"
	"github.com/ecssim/ecssim/internal/redact"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// templateBuilder builds the template for one Config.
type templateBuilder struct {
	codegen.Template
	variables map[[2]string]*codegen.Variable
	notes     aws.Notes
	services  []sim.Service
}

// Export builds the scalable targets, policies, alarms and scheduled actions of a
// variant. The notes list what is not exported and what must exist in AWS. It fails
// if AWS's API rejects any setting of the variant, or cannot express a policy.
func Export(variant scenarios.Variant) (_ *codegen.Template, notes []string, err error) {
	var rejected []string
	for _, violation := range awslimits.FindViolations(&variant) {
		rejected = append(rejected, violation.String())
	}
	if rejected != nil {
		return nil, nil, fmt.Errorf("not exported, because AWS rejects these settings; change them in the scenario or with --set:\n  %s",
			strings.Join(slices.Compact(rejected), "\n  "))
	}
	return buildTemplate(variant.Config)
}

func buildTemplate(config sim.Config) (_ *codegen.Template, notes []string, err error) {
	e := &templateBuilder{services: config.Services, variables: map[[2]string]*codegen.Variable{}}
	hasAnyPolicy := slices.ContainsFunc(config.Services, func(s sim.Service) bool { return len(s.Policies) > 0 })
	for _, s := range config.Services {
		if len(s.Policies) == 0 && hasAnyPolicy {
			e.notes.Addf("%s has no policy, so it is left out.", s.Name)
			continue
		}
		target := e.addScalableTarget(s)
		for _, p := range s.Policies {
			if err := e.addPolicy(s.Name, target, p); err != nil {
				return nil, nil, fmt.Errorf("policy %q cannot be exported: %w", p.Name, err)
			}
		}
	}
	e.Comments = []string{fmt.Sprintf("Made by ecssim export from the variant %s.", config.Name)}
	for i := range config.Services {
		e.Comments = append(e.Comments, describeTasks(&config.Services[i]))
	}
	e.Comments = append(e.Comments, e.notes.Lines...)
	return &e.Template, e.notes.Lines, nil
}

func (e *templateBuilder) addResource(kind aws.Kind, target *codegen.Resource, block codegen.Block, words ...string) *codegen.Resource {
	r := &codegen.Resource{Kind: kind, Label: e.AllocateLabel(words...), Target: target, Block: block}
	e.Resources = append(e.Resources, r)
	return r
}

// declareVariable declares a variable on first use. If service is "", all services share it.
func (e *templateBuilder) declareVariable(service, suffix, description string) *codegen.Variable {
	key := [2]string{service, suffix}
	if e.variables[key] == nil {
		e.variables[key] = &codegen.Variable{Label: e.AllocateLabel(service, suffix), Description: description}
		e.Variables = append(e.Variables, e.variables[key])
	}
	return e.variables[key]
}

func (e *templateBuilder) declareClusterName() *codegen.Variable {
	return e.declareVariable("", "cluster_name", "The name of the ECS cluster")
}

func (e *templateBuilder) declareServiceName(service string) *codegen.Variable {
	v := e.declareVariable(service, "service_name", "The name of the ECS service")
	if redact.MaskAccounts(service) == service { // otherwise the user supplies it
		v.Default = service
	}
	return v
}

func (e *templateBuilder) addScalableTarget(s sim.Service) *codegen.Resource {
	b := codegen.NewBlock("ServiceNamespace", "ecs").
		With("ResourceId", codegen.Join{"service/", e.declareClusterName(), "/", e.declareServiceName(s.Name)}).
		With("ScalableDimension", "ecs:service:DesiredCount").
		With("MinCapacity", s.MinTasks).With("MaxCapacity", s.MaxTasks)
	suspended := []bool{s.Scaling.SuspendScaleIn, s.Scaling.SuspendScaleOut, s.Scaling.SuspendScheduled}
	if slices.Contains(suspended, true) {
		var state codegen.Block
		for i, on := range suspended {
			state.Add(aws.SuspendedStates[i].Property, on)
		}
		b.Add("SuspendedState", state)
	}
	return e.addResource(aws.ScalableTarget, nil, b, s.Name, "target")
}

func roundToSeconds(d time.Duration) int { return int(d.Round(time.Second) / time.Second) }

// AWS takes printable ASCII in a policy's name, and no : / or | in a scheduled action's.
var validNamePattern = regexp.MustCompile(`^[ -.0-9;-{}~]{1,250}$`)

func (e *templateBuilder) addPolicy(service string, target *codegen.Resource, p policy.Policy) error {
	p.Name = redact.MaskAccounts(p.Name)
	if !validNamePattern.MatchString(p.Name) {
		e.notes.Addf("AWS may reject the name %q: use only ASCII, without : / or |.", p.Name)
	}
	buildHeader := func(kind string) codegen.Block {
		return codegen.NewBlock("PolicyName", p.Name).With("PolicyType", kind)
	}
	switch {
	case p.Step != nil:
		return e.addStepPolicy(service, target, p)
	case p.TargetTracking != nil:
		block := e.buildTargetTracking(service, p)
		e.addResource(aws.ScalingPolicy, target, buildHeader("TargetTrackingScaling").With(aws.TargetTrackingBlock, block), service, p.Name)
	case p.Scheduled != nil:
		e.addResource(aws.ScheduledAction, target, buildScheduledAction(p.Name, p.Scheduled), service, p.Name)
	default:
		block, err := e.buildPredictive(service, p.Predictive)
		if err != nil {
			return err
		}
		e.notes.Addf("AWS makes its own forecast for %s, which will differ from the simulated one.", p.Name)
		e.addResource(aws.ScalingPolicy, target, buildHeader("PredictiveScaling").With(aws.PredictiveBlock, block), service, p.Name)
	}
	return nil
}

func (e *templateBuilder) buildTargetTracking(service string, p policy.Policy) codegen.Block {
	t := p.TargetTracking
	// Cooldowns are always written: Terraform would send 0 for one that is left out.
	b := codegen.NewBlock("TargetValue", t.Target).
		With("ScaleOutCooldown", roundToSeconds(t.ScaleOutCooldown)).With("ScaleInCooldown", roundToSeconds(t.ScaleInCooldown))
	if t.DisableScaleIn {
		b.Add("DisableScaleIn", true)
	}
	standard := policy.TargetTracking{Metric: t.Metric, Target: t.Target}
	high, low := t.BuildAlarms()
	if defaultHigh, defaultLow := standard.BuildAlarms(); high != defaultHigh || low != defaultLow {
		e.notes.Addf("Not exported: the alarm periods of %s, which AWS does not let users set.", p.Name)
	}
	m := t.Metric.ApplyDefaults()
	cloudWatch := m.Name.GetInfo().CloudWatch
	if cloudWatch.PredefinedType == "" || m.Statistic != m.Name.GetInfo().Statistic || cmp.Or(m.Service, service) != service {
		if m.Resolution != time.Minute {
			e.notes.Addf("Not exported: the resolution of %s. Target tracking reads a customized metric once a minute.", p.Name)
		}
		return b.With("CustomizedMetricSpecification", e.buildCustomizedMetric(service, m))
	}
	if m.Resolution != time.Minute {
		e.notes.Addf("%s needs 20-second metrics turned on for the ECS service %s.", p.Name, service)
		cloudWatch.PredefinedType += aws.HighResolutionSuffix
	}
	return b.With("PredefinedMetricSpecification", e.buildPredefinedMetric(service, cloudWatch, cloudWatch.PredefinedType))
}

func (e *templateBuilder) buildPredictive(service string, p *policy.Predictive) (codegen.Block, error) {
	cloudWatch := p.Metric.Name.GetInfo().CloudWatch
	if cloudWatch.PredefinedPairType == "" || p.Target == 0 {
		return nil, errors.New("AWS makes its own forecast, from a target and the metric cpu, memory or requests_per_target; give those, or use scheduled actions")
	}
	mode := "ForecastAndScale"
	if p.ForecastOnly {
		mode = "ForecastOnly"
	}
	b := codegen.NewBlock("Mode", mode).With("SchedulingBufferTime", roundToSeconds(p.SchedulingBufferTime))
	if p.IncreaseMaxCapacity {
		b = b.With("MaxCapacityBreachBehavior", "IncreaseMaxCapacity").With("MaxCapacityBuffer", p.MaxCapacityBuffer)
	}
	pair := e.buildPredefinedMetric(service, cloudWatch, cloudWatch.PredefinedPairType)
	specification := codegen.NewBlock("TargetValue", p.Target).With("PredefinedMetricPairSpecification", pair)
	return b.With("MetricSpecifications", []codegen.Block{specification}), nil
}

func buildScheduledAction(name string, a *policy.Scheduled) codegen.Block {
	b := codegen.NewBlock("ScheduledActionName", name).With("Schedule", a.Schedule).With("Timezone", cmp.Or(a.Timezone, "UTC"))
	if !a.StartTime.IsZero() {
		b.Add("StartTime", a.StartTime.UTC().Format(time.RFC3339))
	}
	if !a.EndTime.IsZero() {
		b.Add("EndTime", a.EndTime.UTC().Format(time.RFC3339))
	}
	var bounds codegen.Block
	if a.MinTasks != nil {
		bounds.Add("MinCapacity", *a.MinTasks)
	}
	if a.MaxTasks != nil {
		bounds.Add("MaxCapacity", *a.MaxTasks)
	}
	return b.With("ScalableTargetAction", bounds)
}
