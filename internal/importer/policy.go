package importer

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/redact"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/scenarios"
)

// readPolicies reads the service's policies and scheduled actions, and adds a note for each unsupported one.
func (c *converter) readPolicies(s *service) {
	s.policyOrigins = map[string]map[string]string{}
	for _, r := range s.scalingResources {
		c.omittedKeys, c.alarms = nil, nil
		found, err := c.readPolicyResource(s, r)
		for i, p := range found {
			if len(s.policies) == scenarios.MaxServicePolicies {
				c.reportError(property{r.Node, r, "the name"}, fmt.Sprintf(
					"exceeds the service's limit of %d policies and scheduled actions", scenarios.MaxServicePolicies))
				return
			}
			if validationErr := validatePolicy(p); validationErr != nil {
				err = validationErr
				continue
			}
			s.sources = append(s.sources, r)
			if n := len(s.policies); n > 0 && mergeStepPolicies(&s.policies[n-1], p) {
				continue
			}
			p.Name = makeUniqueName(p.Name, func(name string) bool {
				return slices.ContainsFunc(s.policies, func(other policy.Policy) bool { return other.Name == name })
			})
			s.policies = append(s.policies, p)
			s.policyOrigins[p.Name] = c.citePolicyKeys(r, i)
		}
		if err != nil {
			c.addNote("Left out: %s, because %s.", r.Describe(), strings.ReplaceAll(err.Error(), "\n", "; "))
		}
	}
	c.checkSchedules(s)
}

// policyKeyPaths has the property of a policy or scheduled action that gives each scenario key.
var policyKeyPaths = map[string][][]string{
	"target":                   {{aws.TargetTrackingBlock, "TargetValue"}, {aws.PredictiveBlock, "MetricSpecifications", "TargetValue"}},
	"scale_out_cooldown":       {{aws.TargetTrackingBlock, "ScaleOutCooldown"}},
	"scale_in_cooldown":        {{aws.TargetTrackingBlock, "ScaleInCooldown"}},
	"cooldown":                 {{aws.StepBlock, "Cooldown"}},
	"disable_scale_in":         {{aws.TargetTrackingBlock, "DisableScaleIn"}},
	"metric":                   {{aws.TargetTrackingBlock, "CustomizedMetricSpecification"}, {aws.TargetTrackingBlock, "PredefinedMetricSpecification", "PredefinedMetricType"}},
	"min_adjustment_magnitude": {{aws.StepBlock, "MinAdjustmentMagnitude"}},
	"scheduling_buffer_time":   {{aws.PredictiveBlock, "SchedulingBufferTime"}},
	"max_capacity_buffer":      {{aws.PredictiveBlock, "MaxCapacityBuffer"}},
	"schedule":                 {{"Schedule"}},
	"timezone":                 {{"Timezone"}},
	"start_time":               {{"StartTime"}},
	"end_time":                 {{"EndTime"}},
	"min_tasks":                {{"ScalableTargetAction", "MinCapacity"}},
	"max_tasks":                {{"ScalableTargetAction", "MaxCapacity"}},
}

// alarmKeyProperties has the property of an alarm that gives each key of a step policy.
var alarmKeyProperties = map[string]string{"metric": "MetricName", "statistic": "Statistic", "period": "Period", "threshold": "Threshold",
	"comparison": "ComparisonOperator", "evaluation_periods": "EvaluationPeriods", "datapoints_to_alarm": "DatapointsToAlarm", "treat_missing_data": "TreatMissingData"}

// citePolicyKeys returns the comments for the keys of the policy at index among those that r gives.
func (c *converter) citePolicyKeys(r *aws.Resource, index int) map[string]string {
	origins := map[string]string{"": c.citeProperty(property{resource: r})}
	for key, paths := range policyKeyPaths {
		for _, path := range paths {
			if p := getProperty(r, path...); p.Node != nil {
				origins[key] = c.citeProperty(p)
			}
		}
	}
	if c.alarms != nil {
		for key, name := range alarmKeyProperties {
			origins[key] = c.citeProperty(getProperty(c.alarms[index], name))
		}
		origins["steps"] = c.citeProperty(getProperty(r, aws.StepBlock, "StepAdjustments")) + ", as absolute values"
	}
	for _, key := range c.omittedKeys {
		origins[key] = "assumed: the files leave it out"
	}
	return origins
}

// validatePolicy applies the rules of package policy, and then the range of each scenario key.
func validatePolicy(p policy.Policy) error {
	if err := p.Validate(); err != nil {
		return err
	}
	for _, field := range scenarios.BuildPolicyFields(p) {
		if err := validateValue(scenarios.Path("policy", "name", field.Key), field.Value); err != nil {
			return fmt.Errorf("%s %w", field.Key, err)
		}
	}
	return nil
}

// makeUniqueName returns a valid scenario name for which isTaken is false. It truncates name to
// 240 bytes, which leaves room for a suffix under the limit of 255.
func makeUniqueName(name string, isTaken func(string) bool) string {
	name = strings.Join(strings.FieldsFunc(redact.MaskAccounts(name), unicode.IsControl), " ")
	name = strings.ToValidUTF8(name[:min(len(name), 240)], "")
	if strings.TrimSpace(name) == "" {
		name = "unnamed"
	}
	return format.UniqueName(name, "-", isTaken)
}

// cdkPolicyName matches a policy name that CDK generates: the construct path, the user's ID and a hash.
var cdkPolicyName = regexp.MustCompile(`^\w+TaskCountTarget(\w+)[0-9A-F]{8}$`)

func getPolicyName(r *aws.Resource) string { return cdkPolicyName.ReplaceAllString(r.GetName(), "$1") }

func (c *converter) readPolicyResource(s *service, r *aws.Resource) (_ []policy.Policy, err error) {
	p := policy.Policy{Name: getPolicyName(r)}
	switch {
	case r.Kind == aws.ScheduledAction:
		p.Scheduled, err = c.readScheduledAction(r)
	case r.Get(aws.TargetTrackingBlock) != nil:
		p.TargetTracking, err = c.readTargetTracking(s, r)
	case r.Get(aws.PredictiveBlock) != nil:
		p.Predictive, err = c.readPredictive(s, r)
	case r.Get(aws.StepBlock) != nil:
		return c.readStepPolicies(s, r)
	default:
		err = errors.New("it has no target tracking, step or predictive configuration")
	}
	if err != nil {
		return nil, err
	}
	return []policy.Policy{p}, nil
}

// readRequiredNumber returns an error if the number is absent or unknown.
func (c *converter) readRequiredNumber(p property) (float64, error) {
	if v, ok := c.readNumber(p); ok {
		return v, nil
	}
	return 0, fmt.Errorf("its %s is not known", p.name)
}

// readCooldown returns a policy's cooldown or, if the files omit it, the value that AWS would use.
func (c *converter) readCooldown(s *service, p property, key string) time.Duration {
	if n, ok := c.readCount(p); ok {
		return time.Duration(n) * time.Second
	}
	c.omittedKeys = append(c.omittedKeys, key)
	if p.Node == nil && p.resource.Format == aws.Terraform {
		c.addGroupedNote(s.name,
			"Assumed: 0 s for each cooldown that a policy of %s leaves out. That is what Terraform sends, not AWS's default of 300 s.")
		return 0
	}
	c.addGroupedNote(s.name,
		"Assumed: AWS's documented 300 s for each cooldown that a policy of %s leaves out. Some such policies run with no cooldown in AWS, so set it explicitly.")
	return policy.DefaultCooldown
}

func (c *converter) readTargetTracking(s *service, r *aws.Resource) (t *policy.TargetTracking, err error) {
	block := r.Get(aws.TargetTrackingBlock)
	t = &policy.TargetTracking{DisableScaleIn: block.Get("DisableScaleIn").IsBool(true)}
	if t.Target, err = c.readRequiredNumber(getBlockProperty(r, block, "TargetValue")); err != nil {
		return nil, err
	}
	if custom := block.Get("CustomizedMetricSpecification"); custom != nil {
		if t.Metric, _, err = c.readCustomMetric(s, r, custom); err == nil {
			t.Target /= c.readUnitDivisor(r, custom, t.Target)
		}
	} else {
		t.Metric, err = c.readPredefinedMetric(s, r, block.Get("PredefinedMetricSpecification"))
	}
	if err != nil {
		return nil, err
	}
	c.checkResolved(getBlockProperty(r, block, "DisableScaleIn")) // adds a note if the value is unknown
	t.ScaleOutCooldown = c.readCooldown(s, getBlockProperty(r, block, "ScaleOutCooldown"), "scale_out_cooldown")
	t.ScaleInCooldown = c.readCooldown(s, getBlockProperty(r, block, "ScaleInCooldown"), "scale_in_cooldown")
	return t, nil
}

func (c *converter) readPredictive(s *service, r *aws.Resource) (*policy.Predictive, error) {
	block := r.Get(aws.PredictiveBlock)
	specification := block.Get("MetricSpecifications")
	kind := cmp.Or(specification.Get("PredefinedMetricPairSpecification"), specification.Get("PredefinedScalingMetricSpecification"))
	if kind == nil {
		return nil, errors.New("it forecasts a customized metric")
	}
	metric, err := c.readPredefinedMetric(s, r, kind)
	if err != nil {
		return nil, err
	}
	target, err := c.readRequiredNumber(getBlockProperty(r, specification, "TargetValue"))
	p := policy.NewPredictive(metric.Name, target)
	p.ForecastOnly = block.Get("Mode").String() != "ForecastAndScale"
	p.IncreaseMaxCapacity = block.Get("MaxCapacityBreachBehavior").String() == "IncreaseMaxCapacity"
	if buffer, _ := c.readCount(getBlockProperty(r, block, "MaxCapacityBuffer")); p.IncreaseMaxCapacity {
		p.MaxCapacityBuffer = buffer
	}
	if n, ok := c.readCount(getBlockProperty(r, block, "SchedulingBufferTime")); ok {
		p.SchedulingBufferTime = time.Duration(n) * time.Second
	}
	c.addNote("Not modelled: AWS's forecast for %s. ecssim makes its own, which needs a day of simulated traffic first.", r.Describe())
	return p, err
}

func (c *converter) readScheduledAction(r *aws.Resource) (*policy.Scheduled, error) {
	a := &policy.Scheduled{Schedule: r.Get("Schedule").String(), Timezone: r.Get("Timezone").String()}
	if zone := getProperty(r, "Timezone"); !c.checkResolved(getProperty(r, "Schedule")) || zone.Node != nil && !c.checkResolved(zone) {
		return nil, errors.New("its schedule is not known")
	}
	if n, ok := c.readCount(getProperty(r, "ScalableTargetAction", "MinCapacity")); ok {
		a.MinTasks = &n
	}
	if n, ok := c.readCount(getProperty(r, "ScalableTargetAction", "MaxCapacity")); ok {
		a.MaxTasks = &n
	}
	a.StartTime = c.readTime(getProperty(r, "StartTime"))
	a.EndTime = c.readTime(getProperty(r, "EndTime"))
	return a, nil
}

// checkSchedules adds a note if no scheduled action restores MinCapacity, or if one may have set it.
func (c *converter) checkSchedules(s *service) {
	var minimums []int
	for _, p := range s.policies {
		if p.Scheduled != nil && p.Scheduled.MinTasks != nil {
			minimums = append(minimums, *p.Scheduled.MinTasks)
		}
	}
	low, err := strconv.Atoi(getProperty(s.scalableTarget, "MinCapacity").String())
	switch {
	case minimums == nil || err != nil:
	case slices.Min(minimums) > low:
		c.addNote("Check: no scheduled action lowers the minimum of %s again, so once one has fired it stays at %d or more, not %d.",
			s.name, slices.Min(minimums), low)
	case slices.Min(minimums) < low && s.scalableTarget.Format == aws.CLI:
		c.addNote("Check: min_tasks of %s is the minimum in force when the files were made, which a scheduled action may have set.", s.name)
	}
}
