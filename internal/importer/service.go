package importer

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/scenarios"
)

func (c *converter) readService(s *service) {
	switch {
	case s.taskDefinition != nil:
	case s.ecsService == nil:
		c.addGroupedNote(s.name, "Assumed: the task size and server of %s, since the files do not describe the ECS service itself.")
	default:
		c.addGroupedNote(s.name,
			"Assumed: the task size and server of %s, since the files do not have the task definition (aws ecs describe-task-definition).")
	}
	if s.isWorker {
		c.setKey(s, "kind", "worker", "assumed: it has no load balancer")
	}
	c.readSize(s)
	c.readLimits(s)
	c.readServer(s)
	c.setKey(s, "start_time", 30*time.Second, "assumed: from the decision until the container runs")
	// boot_time is not written: the engine fails health checks during a boot time that is given.
	c.copyCount(s, "minimum_healthy_percent", getProperty(s.ecsService, "DeploymentConfiguration", "MinimumHealthyPercent"))
	c.copyCount(s, "maximum_percent", getProperty(s.ecsService, "DeploymentConfiguration", "MaximumPercent"))
	controller := getProperty(s.ecsService, "DeploymentController", "Type").String()
	if cmp.Or(controller, "ECS") != "ECS" || cmp.Or(getProperty(s.ecsService, "DeploymentConfiguration", "Strategy").String(), "ROLLING") != "ROLLING" {
		c.addNote("Not modelled: the blue/green or external deploys of %s. A deploy event is a rolling update.", s.name)
	}
	if controller == "EXTERNAL" {
		c.setKey(s, "scaling.scale_in_during_deploys", true, c.citeProperty(getProperty(s.ecsService, "DeploymentController", "Type")))
	}
	for _, state := range aws.SuspendedStates {
		if p := getProperty(s.scalableTarget, "SuspendedState", state.Property); p.IsBool(true) {
			c.setKey(s, "scaling."+state.Key, true, c.citeProperty(p))
		}
	}
	if check := s.findAppContainer().Get("HealthCheck"); check != nil {
		check.MarkRead()
		c.addGroupedNote(s.name, "Not modelled: the container health check of %s. Only the load balancer's replaces a simulated task.")
	}
	if !s.isWorker {
		c.readLoadBalancer(s)
	}
	c.readRegion(s)
	c.readCapacity(s)
}

func (c *converter) readLimits(s *service) {
	low, hasMin := c.readCount(getProperty(s.scalableTarget, "MinCapacity"))
	high, hasMax := c.readCount(getProperty(s.scalableTarget, "MaxCapacity"))
	desired, hasDesired := c.readCount(getProperty(s.ecsService, "DesiredCount"))
	desiredOrigin := ""
	if hasDesired {
		s.desiredCount, desiredOrigin = &desired, c.citeProperty(getProperty(s.ecsService, "DesiredCount"))
	}
	if s.scalableTarget == nil && s.scalingResources == nil {
		s.initialTasks = desired
		if desired > 0 {
			c.setKey(s, "tasks", desired, desiredOrigin+", the desired count; the files have no scalable target")
		} else {
			s.initialTasks = 1
			c.setKey(s, "tasks", 1, "assumed: the desired count is 0 or not given")
		}
		s.maxTasks = s.initialTasks
		return
	}
	if hasMin && hasMax && low > high {
		c.reportError(getProperty(s.scalableTarget, "MinCapacity"), "is above MaxCapacity")
	}
	const originNotGiven = "assumed: the files do not give the scalable target's"
	minOrigin, maxOrigin := originNotGiven, originNotGiven
	if hasMin {
		minOrigin = c.citeProperty(getProperty(s.scalableTarget, "MinCapacity"))
	} else {
		low = 1
		if hasMax {
			low = min(1, high)
		}
	}
	if hasMax {
		maxOrigin = c.citeProperty(getProperty(s.scalableTarget, "MaxCapacity"))
	} else {
		high = max(10, 4*low, desired)
	}
	if high > policy.ServiceQuota {
		high, maxOrigin = policy.ServiceQuota, "assumed: MaxCapacity is above ECS's quota of tasks for a service"
	}
	c.setKey(s, "min_tasks", low, minOrigin)
	c.setKey(s, "max_tasks", high, maxOrigin)
	s.initialTasks, s.maxTasks = max(low, 1), high
	// A worker may wait at zero for jobs. For a web service, zero is a placeholder until its first deploy.
	if hasDesired && desired >= low && desired <= high && (desired > 0 || s.isWorker) {
		s.initialTasks = max(desired, 1)
		c.setKey(s, "tasks", desired, desiredOrigin+", the desired count, to start from")
	}
}

// recordLoweredCount sets previous_tasks if a plan lowers the desired count of a service that scales itself.
// A set_desired_count event would replace the user's own events in the plan's variant.
func (c *converter) recordLoweredCount(s *service, previous []*service) {
	i := slices.IndexFunc(previous, func(other *service) bool { return other.name == s.name })
	if i < 0 || len(s.policies) == 0 || s.desiredCount == nil || previous[i].desiredCount == nil || *s.desiredCount >= *previous[i].desiredCount {
		return
	}
	c.setKey(s, "previous_tasks", *previous[i].desiredCount, c.citeProperty(getProperty(previous[i].ecsService, "DesiredCount"))+", the desired count before the plan")
	c.addNote("Confirm: the plan lowers the desired count of %s, which scales itself, from %d to %d [desired-count-lowered].", s.name, *previous[i].desiredCount, *s.desiredCount)
}

// regionKey is a key of a service, and of the whole scenario.
const regionKey = "price.region"

var regionInARN = regexp.MustCompile(`^arn:aws[\w-]*:[\w-]+:([\w-]+):`)

// readRegion reads the region, which determines the price: the service's own, else that in the ARN of one of its resources.
func (c *converter) readRegion(s *service) {
	if p := getProperty(s.ecsService, "Region"); c.checkResolved(p) {
		c.setKey(s, regionKey, p.Text, c.citeProperty(p))
		return
	}
	for _, p := range []property{getProperty(s.ecsService, "ServiceArn"), getProperty(s.ecsService, "Cluster"), getProperty(s.taskDefinition, "TaskDefinitionArn"),
		getProperty(s.targetGroup, "TargetGroupArn"), getProperty(s.scalableTarget, "ScalableTargetARN")} {
		if match := regionInARN.FindStringSubmatch(p.String()); match != nil {
			c.setKey(s, regionKey, match[1], c.citeProperty(p))
			return
		}
	}
}

// readCapacity reads the architecture and the capacity providers, which determine the price.
func (c *converter) readCapacity(s *service) {
	if p := getProperty(s.taskDefinition, "RuntimePlatform", "CpuArchitecture"); p.String() == "ARM64" {
		c.setKey(s, "price.architecture", "arm", c.citeProperty(p))
	}
	onEC2 := getProperty(s.ecsService, "LaunchType").String() != "FARGATE"
	if compatibilities := getProperty(s.taskDefinition, "RequiresCompatibilities").ListItems(); len(compatibilities) == 1 && compatibilities[0].String() == "FARGATE" {
		onEC2 = false
	}
	var base, spot, weights int
	for _, provider := range getProperty(s.ecsService, "CapacityProviderStrategy").ListItems() {
		weight, _ := c.readCount(getBlockProperty(s.ecsService, provider, "Weight"))
		providerBase, _ := c.readCount(getBlockProperty(s.ecsService, provider, "Base"))
		switch provider.Get("CapacityProvider").String() {
		case "FARGATE_SPOT":
			onEC2, spot = false, spot+weight
			if providerBase > 0 {
				c.addNote("Not modelled: the base of %s on Fargate Spot for %s. Only the weights give price.spot_share.", format.Plural(providerBase, "task"), s.name)
			}
		case "FARGATE":
			onEC2, base = false, providerBase
		}
		weights += weight
	}
	if spot > 0 {
		origin := c.citeProperty(getProperty(s.ecsService, "CapacityProviderStrategy"))
		c.setKey(s, "price.spot_share", float64(spot)/float64(weights), origin)
		c.setKey(s, "price.spot_base", base, origin)
	}
	if s.isOnEC2 = onEC2; onEC2 && s.ecsService != nil {
		c.addGroupedNote(s.name, "Not read: the EC2 instances that %s may run on. Describe them in [cluster] to simulate their launch times and price.")
	}
}

// setCluster adds EC2 instances if a task that may run on them has a size that Fargate rejects. There are
// enough for a deploy at the maximum task counts, so that the assumed instances never delay a task.
func (c *converter) setCluster(services []*service) {
	isFargateSize := func(s *service) bool {
		return slices.ContainsFunc(scenarios.ListFargateSizes(), func(size scenarios.TaskSize) bool {
			return size.CPU == s.cpu && (s.memory == 0 || slices.Contains(size.Memory, s.memory))
		})
	}
	if !slices.ContainsFunc(services, func(s *service) bool { return s.isOnEC2 && !isFargateSize(s) }) {
		return
	}
	cpu, memory, taskCount := 0, 0, 0
	for _, s := range services {
		cpu, memory, taskCount = max(cpu, s.cpu), max(memory, s.memory, 2*s.cpu, 512), taskCount+s.maxTasks
	}
	const origin = "assumed: a placeholder with room for the largest task"
	services[0].sharedEntries = append(services[0].sharedEntries, entry{"cluster.instance_cpu", cpu, origin}, entry{"cluster.instance_memory", memory, origin},
		entry{"cluster.instances", min(max(1, 2*taskCount), scenarios.MaxInstances), "assumed: a placeholder with room for a deploy at the most tasks"})
	c.addNote("Assumed: a placeholder [cluster], since Fargate has no task of that size. Costs mean nothing until it has your instances.")
}
