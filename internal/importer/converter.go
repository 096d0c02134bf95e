package importer

import (
	"errors"
	"time"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/rails"
	"github.com/ecssim/ecssim/internal/rails/ruby"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/scenarios"
)

// converter maps the properties of linked resources to scenario keys.
type converter struct {
	*topology
	omittedKeys []string        // the cooldown keys that the policy being read omits
	alarms      []*aws.Resource // of each step policy that the resource being read gives
}

// serviceSettings is the part of a scenario that describes one service.
type serviceSettings struct {
	entries       []entry
	policies      []policy.Policy
	policyOrigins map[string]map[string]string // the comments of each policy's keys; that of "" is the default
	sources       []*aws.Resource              // the policies, alarms and load balancer resources that were read

	// Inputs of the workload.
	cpu, workers, threads  int
	initialTasks, maxTasks int
	healthCheckPath        string
	placeholderQueue       string // of the placeholder endpoint; empty for the default

	// Inputs of the keys that depend on several services.
	queues        []string
	queuesOrigin  string
	adapter       ruby.Value // of database.yml
	memory        int        // MiB; 0 if unknown
	isOnEC2       bool
	sharedEntries []entry // of the database and the cluster; only the first service has them

	desiredCount *int // as the files give it, even outside the limits; nil if they do not
}

// entry is one key of the scenario. Its comment states the origin of the value.
type entry struct {
	path    string
	value   any
	comment string
}

// convertResources returns all the services among resources, with the settings of those that filter selects.
// Previous holds the services before a plan is applied, or is nil.
func convertResources(d *diagnostics, filter serviceFilter, resources []*aws.Resource, applications []*rails.Application, previous []*service) []*service {
	c := &converter{topology: newTopology(d, filter, resources)}
	c.applications = applications
	selected := filter.selectServices(c.services)
	if len(selected) > scenarios.MaxServices {
		return c.services // the caller reports the limit
	}
	c.linkServices(selected, previous)
	c.readServices(selected, previous)
	return c.services
}

// readServices sets the keys of linked services, and those that they share.
func (c *converter) readServices(services, previous []*service) {
	for _, s := range services {
		c.readPolicies(s)
		c.readService(s)
		c.recordLoweredCount(s, previous)
	}
	c.setQueues(services)
	c.readDatabase(services)
	c.setCluster(services)
	for _, s := range services {
		c.reportUnreadProperties(s)
	}
}

// reportUnreadProperties adds a note for each resource of s with a property that no mapping rule read.
func (c *converter) reportUnreadProperties(s *service) {
	for _, r := range append([]*aws.Resource{s.ecsService, s.taskDefinition, s.targetGroup, s.scalableTarget}, s.sources...) {
		if r == nil {
			continue
		}
		description := r.Describe() // marks the name as read
		if paths := r.ListUnreadProperties(); paths != nil {
			c.addNote("Not modelled: %s of %s.", format.Sample(paths), description)
		}
	}
}

// validateValue returns why the scenario key at path does not accept value, or nil.
func validateValue(path string, value any) error {
	err := scenarios.Setting{Path: path, Value: scenarios.FormatValue(value)}.Validate()
	if list, ok := errors.AsType[scenarios.Errors](err); ok {
		return errors.New(list[0].Message)
	}
	return err
}

// setKey sets a key under the table of s. If the key does not accept the value, it adds a note and returns false.
func (d *diagnostics) setKey(s *service, key string, value any, comment string) bool {
	path := scenarios.Path("service", s.name) + "." + key
	if err := validateValue(path, value); err != nil {
		d.addNote("Left out: %s, which is outside the scenario's range: %v.", path, err)
		return false
	}
	s.entries = append(s.entries, entry{path, value, comment})
	return true
}

// copyCount sets a key to a non-negative integer property, if the files give it.
func (c *converter) copyCount(s *service, key string, p property) {
	if n, ok := c.readCount(p); ok {
		c.setKey(s, key, n, c.citeProperty(p))
	}
}

// copySeconds is copyCount for a duration in seconds.
func (c *converter) copySeconds(s *service, key string, p property) {
	if n, ok := c.readCount(p); ok {
		c.setKey(s, key, time.Duration(n)*time.Second, c.citeProperty(p))
	}
}
