package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ecssim/ecssim/internal/aws/tree"
)

var (
	sidecarPattern = regexp.MustCompile(
		`(?i)nginx|envoy|fluent|firelens|datadog|newrelic|otel|xray|x-ray|cloudwatch-agent|mackerel|redis|pgbouncer|proxy`)
	webCommandPattern = regexp.MustCompile(`\b(puma|unicorn|pitchfork|passenger|falcon|thrust|rails s(erver)?)\b`)
	jobCommandPattern = regexp.MustCompile(`sidekiq|shoryuken|good_job|solid_queue|resque|delayed_job|jobs:work|bin/jobs`)
	workerNamePattern = regexp.MustCompile(`(?i)worker|sidekiq|shoryuken|job|queue`)

	// A task's size may be written with its unit.
	sizeWithUnit = regexp.MustCompile(`(?i)^\s*([\d.]+)\s*(vcpu|gb)\s*$`)
)

func getCommandLine(container *tree.Node) string {
	var words []string
	for _, word := range slices.Concat(container.Get("EntryPoint").ListItems(), container.Get("Command").ListItems()) {
		words = append(words, word.String())
	}
	return strings.Join(words, " ")
}

// findVariable returns the container's entry for a variable in list, which is Environment or Secrets.
func findVariable(container *tree.Node, list, name string) *tree.Node {
	for _, v := range container.Get(list).ListItems() {
		if v.Get("Name").String() == name {
			return v
		}
	}
	return nil
}

// findAppContainer returns the container that runs Rails. The first may be a log router, and the
// load balancer's target may be nginx.
func (s *service) findAppContainer() (app *tree.Node) {
	targetContainerName, best := "", -1
	for _, balancer := range getProperty(s.ecsService, "LoadBalancers").ListItems() {
		targetContainerName = cmp.Or(targetContainerName, balancer.Get("ContainerName").String())
	}
	for _, container := range getProperty(s.taskDefinition, "ContainerDefinitions").ListItems() {
		if score := computeRailsScore(container, targetContainerName); score > best {
			app, best = container, score
		}
	}
	return app
}

// computeRailsScore ranks a container by a binary number with one bit per criterion, most significant first.
func computeRailsScore(container *tree.Node, targetContainerName string) (score int) {
	name, runsJobs := container.Get("Name").String(), jobCommandPattern.MatchString(getCommandLine(container))
	hasVariable := func(key string) bool { return findVariable(container, "Environment", key) != nil }
	for _, criterion := range []bool{
		webCommandPattern.MatchString(getCommandLine(container)),
		!runsJobs || targetContainerName == "",
		hasVariable("WEB_CONCURRENCY") || hasVariable("RAILS_MAX_THREADS") || runsJobs,
		!sidecarPattern.MatchString(name + " " + container.Get("Image").String()),
		name == targetContainerName,
		!container.Get("Essential").IsBool(false),
	} {
		score *= 2
		if criterion {
			score++
		}
	}
	return score
}

// citeSum returns the comment of a size that is the sum of the containers'.
func (c *converter) citeSum(s *service) string {
	return c.citeTaskProperty(s, "ContainerDefinitions") + ", the sum of its containers'"
}

// citeTaskProperty returns the comment of a property of the task definition, if the service has one.
func (c *converter) citeTaskProperty(s *service, key string) string {
	if s.taskDefinition == nil {
		return ""
	}
	return c.citeProperty(getProperty(s.taskDefinition, key))
}

func (c *converter) readSize(s *service) {
	cpu, origin := c.readTaskSize(s, "Cpu"), c.citeTaskProperty(s, "Cpu")
	if getProperty(s.taskDefinition, "Cpu").Node == nil {
		cpu, origin = c.sumContainers(s, "Cpu"), c.citeSum(s)
		if cpu > 0 {
			c.addGroupedNote(s.name,
				"Not modelled: with CPU set only on its containers, %s can use more than that on EC2, and report over 100%%. A simulated task cannot.")
		}
	}
	s.cpu = cmp.Or(cpu, 1024)
	if cpu == 0 {
		origin = "assumed"
	}
	c.setKey(s, "cpu", s.cpu, origin)
	c.readMemory(s)
	if len(getProperty(s.taskDefinition, "ContainerDefinitions").ListItems()) > 1 {
		c.addGroupedNote(s.name, "Not modelled: the other containers in the tasks of %s. Their CPU belongs in idle_cpu.")
		app := s.findAppContainer()
		for _, container := range getProperty(s.taskDefinition, "ContainerDefinitions").ListItems() {
			if container != app {
				container.MarkRead()
			}
		}
	}
}

// readMemory reads the task's memory limit, or else the sum of its containers'. A container
// reserves its soft limit if it has one, and otherwise its hard limit.
func (c *converter) readMemory(s *service) {
	containerLimit := 0
	if app := s.findAppContainer(); app.IsKnown() {
		containerLimit, _ = c.readCount(getBlockProperty(s.taskDefinition, app, "Memory"))
	}
	if getProperty(s.taskDefinition, "Memory").Node != nil {
		if memory := c.readTaskSize(s, "Memory"); memory > 0 {
			s.memory = memory
			c.setKey(s, "memory", memory, c.citeTaskProperty(s, "Memory"))
			if containerLimit > 0 && c.sumContainers(s, "Memory", "MemoryReservation") < memory {
				c.addNote("Not modelled: the Rails container of %s is killed at %d MiB, before its task reaches %d.", s.name, containerLimit, memory)
			}
		}
		return
	}
	memory, reserved, origin := c.sumContainers(s, "Memory", "MemoryReservation"), c.sumContainers(s, "MemoryReservation", "Memory"), c.citeSum(s)
	if containerLimit == 0 {
		memory = 2 * reserved
		origin = "assumed: the Rails container has no hard limit"
	}
	if s.memory = memory; memory > 0 {
		c.setKey(s, "memory", memory, origin)
	}
	if reserved < memory {
		c.setKey(s, "memory_reservation", reserved, c.citeSum(s))
	}
}

// readTaskSize returns the task-level CPU units or MiB, or 0 if unknown.
func (c *converter) readTaskSize(s *service, key string) int {
	p := getProperty(s.taskDefinition, key)
	if m := sizeWithUnit.FindStringSubmatch(p.String()); m != nil {
		size, _ := strconv.ParseFloat(m[1], 64)
		return int(min(size, 1e6) * 1024)
	}
	n, _ := c.readCount(p)
	return n
}

// sumContainers sums, over the task's containers, the first of keys that each sets.
func (c *converter) sumContainers(s *service, keys ...string) (total int) {
	for _, container := range getProperty(s.taskDefinition, "ContainerDefinitions").ListItems() {
		n := 0
		for i := 0; i < len(keys) && n == 0 && container.IsKnown(); i++ {
			n, _ = c.readCount(getBlockProperty(s.taskDefinition, container, keys[i]))
		}
		total += n
	}
	return total
}
