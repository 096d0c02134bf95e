package importer

import (
	"cmp"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/aws"
)

func (c *converter) readLoadBalancer(s *service) {
	if s.ecsService != nil && s.ecsService.Get("LoadBalancers") == nil {
		c.addNote("Assumed: %s takes requests as if behind an Application Load Balancer, though it has none. If it runs jobs, set kind = \"worker\".",
			s.name)
	} else if s.ecsService != nil && s.targetGroup == nil {
		c.addGroupedNote(s.name,
			"Assumed: AWS's default health checks for %s, since the files do not have or do not name the target group (aws elbv2 describe-target-groups).")
	}
	if protocol := getProperty(s.targetGroup, "Protocol").String(); slices.Contains([]string{"TCP", "TLS", "UDP", "TCP_UDP"}, protocol) {
		c.addNote("Not modelled: the Network Load Balancer of %s. It is simulated as an Application Load Balancer.", s.name)
	}
	attributes := c.findGroupAttributes(s)
	if s.targetGroup != nil && s.targetGroup.Format == aws.CLI && attributes == s.targetGroup {
		c.addNote("Assumed: round robin and a deregistration delay of 300 s for %s (aws elbv2 describe-target-group-attributes has them).",
			s.name)
	}
	s.sources = append(s.sources, attributes)
	attribute := func(key string) property {
		return property{aws.FindAttribute(getProperty(attributes, "TargetGroupAttributes").Node, key), attributes, key}
	}
	algorithm := attribute("load_balancing.algorithm.type")
	if algorithm.String() == "weighted_random" {
		c.addNote("Not modelled: the weighted random routing of %s. It is simulated as round robin.", s.name)
	} else if c.checkResolved(algorithm) {
		c.setKey(s, "load_balancer.algorithm", algorithm.Text, c.citeProperty(algorithm))
	}
	if attribute("stickiness.enabled").IsBool(true) {
		c.addNote("Not modelled: the sticky sessions of %s, which keep load off new tasks.", s.name)
	}
	if n, _ := c.readCount(attribute("slow_start.duration_seconds")); n > 0 && algorithm.String() == "least_outstanding_requests" {
		c.addNote("Left out: the slow start of %s, which AWS does not allow with least outstanding requests.", s.name)
	} else if n > 0 {
		c.setKey(s, "load_balancer.slow_start", time.Duration(n)*time.Second, c.citeProperty(attribute("slow_start.duration_seconds")))
	}
	c.copySeconds(s, "load_balancer.deregistration_delay", attribute("deregistration_delay.timeout_seconds"))
	// AWS's defaults, 1 and "off", are also the scenario's.
	if p := attribute(aws.MinimumHealthyTargetsCount); p.String() != "1" && p.String() != "off" {
		c.copyCount(s, "load_balancer.minimum_healthy_targets_count", p)
	}
	if p := attribute(aws.MinimumHealthyTargetsPercentage); p.String() != "off" {
		c.copyCount(s, "load_balancer.minimum_healthy_targets_percent", p)
	}
	s.healthCheckPath = getProperty(s.targetGroup, "HealthCheckPath").String()
	c.copySeconds(s, "load_balancer.idle_timeout", c.findIdleTimeout(s))
	if p := getProperty(s.targetGroup, "HealthCheckEnabled"); p.IsBool(false) {
		c.setKey(s, "load_balancer.health_checks", false, c.citeProperty(p))
	}
	c.copySeconds(s, "load_balancer.health_check_interval", getProperty(s.targetGroup, "HealthCheckIntervalSeconds"))
	c.copySeconds(s, "load_balancer.health_check_timeout", getProperty(s.targetGroup, "HealthCheckTimeoutSeconds"))
	c.copyCount(s, "load_balancer.healthy_threshold", getProperty(s.targetGroup, "HealthyThresholdCount"))
	c.copyCount(s, "load_balancer.unhealthy_threshold", getProperty(s.targetGroup, "UnhealthyThresholdCount"))
	c.copySeconds(s, "load_balancer.health_check_grace_period", getProperty(s.ecsService, "HealthCheckGracePeriodSeconds"))
}

// findIdleTimeout returns the idle timeout that is common to the Application Load Balancers
// in the scope of the service's target group, or else to all in the files.
func (c *converter) findIdleTimeout(s *service) (timeout property) {
	const key = "idle_timeout.timeout_seconds"
	balancers := c.byKind[aws.LoadBalancer]
	isInOtherScope := func(r *aws.Resource) bool { return s.targetGroup == nil || r.Scope != s.targetGroup.Scope }
	if candidates := slices.DeleteFunc(slices.Clone(balancers), isInOtherScope); len(candidates) > 0 {
		balancers = candidates
	}
	for _, r := range balancers {
		p := property{aws.FindAttribute(r.Get("LoadBalancerAttributes"), key), r, key}
		switch {
		case cmp.Or(r.Get("Type").String(), "application") != "application":
		case timeout.resource != nil && cmp.Or(p.GetPattern(), "60") != cmp.Or(timeout.GetPattern(), "60"):
			c.addGroupedNote(s.name,
				"Assumed: an idle timeout of 60 s for %s, since the load balancers in the files differ. Set load_balancer.idle_timeout.")
			return property{}
		default:
			timeout = p
			s.sources = append(s.sources, r)
		}
	}
	return timeout
}
