package importer

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/aws/tree"
	"github.com/ecssim/ecssim/internal/rails"
	"github.com/ecssim/ecssim/internal/rails/ruby"
	"github.com/ecssim/ecssim/scenarios"
)

var (
	railsVariablePattern = regexp.MustCompile(`^(RAILS_|RACK_|BUNDLE_|RUBY|SECRET_KEY_BASE$)`)
	otherRuntimePattern  = regexp.MustCompile(`\b(node|npm|npx|yarn|pnpm|python3?|gunicorn|uvicorn|java|nginx|php-fpm)\b`)
)

// describeContainer converts the service's Rails container for package rails.
func (t *topology) describeContainer(s *service) rails.Container {
	app := s.findAppContainer()
	container := rails.Container{Environment: map[string]ruby.Value{}, CPUUnits: s.cpu}
	convert := func(name string, n *tree.Node) ruby.Value {
		location := t.formatLocation(s.taskDefinition, n)
		if !n.IsKnown() {
			v := ruby.NewUnknown(name + " at " + location + " is " + n.Reason)
			v.Text, v.Sources = n.Text, []string{name + " at " + location}
			return v
		}
		return ruby.NewString(n.Text, name+" at "+location)
	}
	for _, word := range app.Get("EntryPoint").ListItems() {
		container.EntryPoint = append(container.EntryPoint, convert("the entry point", word))
	}
	for _, word := range app.Get("Command").ListItems() {
		container.Command = append(container.Command, convert("the command", word))
	}
	if app == nil {
		container.IncompleteReason = "by a task definition, which is not among the files"
	} else if files := app.Get("EnvironmentFiles"); files.IsKnown() {
		container.IncompleteReason = "in the environment file at " + t.formatLocation(s.taskDefinition, files) + ", which ecssim does not read"
	}
	// A secret replaces a variable of the same name. Unknown secrets are not taken to hide counts, which teams rarely keep there.
	for _, list := range []string{"Environment", "Secrets"} {
		for _, variable := range app.Get(list).ListItems() {
			switch name := variable.Get("Name"); {
			case name == nil:
			case !name.IsKnown():
				if list == "Environment" {
					container.IncompleteReason = "at " + t.formatLocation(s.taskDefinition, name) + ", which is " + name.Reason
				}
			case list == "Secrets":
				container.Environment[name.Text] = ruby.NewUnknown(name.Text + " at " + t.formatLocation(s.taskDefinition, name) + " is a secret, which ecssim does not read")
			default:
				container.Environment[name.Text] = convert(name.Text, cmp.Or(variable.Get("Value"), &tree.Node{File: name.File, Line: name.Line}))
			}
		}
	}
	return container
}

// linkApplication finds the Rails application that the service runs, if it is among the files.
func (t *topology) linkApplication(s *service) {
	s.application = &rails.Application{}
	app, container := s.findAppContainer(), t.describeContainer(s)
	isRails := s.application.ListPrograms(container) != nil
	for name := range container.Environment {
		isRails = isRails || railsVariablePattern.MatchString(name)
	}
	if !isRails && (otherRuntimePattern.MatchString(getCommandLine(app)) || sidecarPattern.MatchString(filepath.Base(app.Get("Image").String()))) {
		return
	}
	candidates, names := t.applications, strings.ToLower(s.name+" "+app.Get("Name").String()+" "+app.Get("Image").GetPattern())
	if len(candidates) > 1 {
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(a *rails.Application) bool {
			return a.Root == "." || !strings.Contains(names, strings.ToLower(filepath.Base(a.Root)))
		})
		s.applicationReason = "the application is matched to the service by its directory's name"
	} else if !isRails && len(t.services) > 1 {
		s.applicationReason = "nothing in its container shows that it runs this Rails application"
	} else if len(t.services) > 1 && len(candidates) == 1 && getProperty(s.ecsService, "LoadBalancers").Node == nil && candidates[0].ListPrograms(container) == nil {
		s.applicationReason = "it has no load balancer, and the files do not show what its command starts"
	}
	if len(candidates) == 1 {
		s.application = candidates[0]
	} else if t.applications != nil {
		s.applicationReason = ""
		t.addGroupedNote(s.name, "Not linked: the files have several Rails applications. Import %s with --service and the directories of its infrastructure and its application.")
	}
}

// readServer sets the keys that depend on the container's command and environment, and on the application's files.
func (c *converter) readServer(s *service) {
	c.checkResolved(getProperty(s.taskDefinition, "ContainerDefinitions")) // adds a note if the value is unknown
	process := s.application.Resolve(c.describeContainer(s), s.isWorker)
	for _, note := range process.Notes {
		c.addGroupedNote(s.name, note)
	}
	if !s.application.HasFiles() {
		c.addGroupedNote(s.name, "Confirm: pool of %s. It is in config/database.yml, which is not among the files. Give the application's directory too, which also settles workers and threads.")
	}
	defaultThreads := 3 // of the puma.rb that Rails generates
	if s.isWorker {
		defaultThreads = 5 // Sidekiq's
	}
	defaultWorkers, workersOrigin := 1, "one process"
	if vcpus := s.cpu / 1024; process.Workers.Kind == ruby.Unknown && !s.isWorker && vcpus > 1 {
		// The files set a count. Taking it as 1 would make check report idle vCPUs and an unreachable CPU target.
		defaultWorkers, workersOrigin = vcpus, "one for each vCPU"
	}
	s.workers = c.setResolvedCount(s, "workers", process.Workers, defaultWorkers, workersOrigin)
	s.threads = c.setResolvedCount(s, "threads", process.Threads, defaultThreads, "a common default")
	c.setResolvedCount(s, "pool", process.Pool, s.threads, "equal to threads")
	if process.ExtraConnections.Kind == ruby.Integer {
		c.setResolvedCount(s, "extra_connections_per_worker", process.ExtraConnections, 0, "")
	}
	for _, version := range []struct {
		key string
		ruby.Value
	}{{"puma_version", process.PumaVersion}, {"rails_version", process.RailsVersion}} {
		if version.Kind == ruby.String {
			c.setKey(s, version.key, version.Text, c.describeOrigin(s, version.key, version.Value))
		}
	}
	if timeout := process.PersistentTimeout; timeout.Kind == ruby.Integer {
		c.setKey(s, "persistent_timeout", time.Duration(timeout.Number)*time.Second, c.describeOrigin(s, "persistent_timeout", timeout))
	} else if timeout.Kind == ruby.Unknown {
		c.describeOrigin(s, "persistent_timeout", timeout)
	}
	if keepAlive := process.KeepAlive; keepAlive.Kind == ruby.Bool {
		c.setKey(s, "load_balancer.keep_alive", keepAlive.Number != 0, c.describeOrigin(s, "keep_alive", keepAlive))
	} else if keepAlive.Kind == ruby.Unknown {
		c.describeOrigin(s, "keep_alive", keepAlive)
	}
	c.readStopTimeout(s, process.ShutdownTimeout)
	if s.queues = process.Queues; s.queues != nil {
		s.queuesOrigin = c.describeOrigin(s, "queues", process.QueueOrigin)
	}
	s.adapter = process.Adapter
}

// setResolvedCount sets a key to v, or else to fallback, and returns the count. Puma's 0 workers is one process.
func (c *converter) setResolvedCount(s *service, key string, v ruby.Value, fallback int, fallbackOrigin string) int {
	count, origin := max(1, int(v.Number)), "assumed: "+fallbackOrigin
	if v.Kind == ruby.Integer && v.Number == 0 && key != "workers" {
		v = ruby.NewUnknown(strings.Join(v.Sources, ", ") + " gives 0")
	}
	if v.Kind == ruby.Integer {
		origin = c.describeOrigin(s, key, v)
	} else if count = fallback; v.Reason != "" {
		origin += "; " + v.Reason
		c.describeOrigin(s, key, v) // adds the note
	}
	c.setKey(s, key, count, origin)
	return count
}

// describeOrigin returns the comment for a value from package rails, and adds a note unless the value is certain.
func (c *converter) describeOrigin(s *service, key string, v ruby.Value) string {
	if s.application.HasFiles() {
		v = v.Assume(s.applicationReason)
	}
	sources := strings.Join(v.Sources, ", with ")
	if v.Reason == "" {
		return "read: " + sources
	}
	prefix := "Assumed"
	if v.Kind == ruby.Unknown {
		prefix = "Not resolved"
	}
	// Without a task definition or the application's files, one note covers every assumed value.
	if v.Kind == ruby.Unknown || s.taskDefinition != nil && s.application.HasFiles() {
		c.addKeyNote(s.name, key, prefix, v.Reason)
	} else if sources != "" {
		sources += "; " + v.Reason
	}
	return "assumed: " + cmp.Or(sources, v.Reason)
}

// addKeyNote adds one note for all the keys of a service that have the same reason.
func (d *diagnostics) addKeyNote(serviceName, key, prefix, reason string) {
	escape := strings.NewReplacer("%", "%%").Replace
	d.addGroupedNote(key, prefix+": %s of "+escape(serviceName)+", because "+escape(reason)+". Set the real value in a scenario that extends this one.")
}

// ecsStopTimeout is ECS's default time from SIGTERM to SIGKILL.
const ecsStopTimeout = 30 * time.Second

// readStopTimeout sets the earlier of the container's stop timeout and the job runner's own.
func (c *converter) readStopTimeout(s *service, runnerTimeout ruby.Value) {
	p := getBlockProperty(s.taskDefinition, s.findAppContainer(), "StopTimeout")
	timeout, origin := ecsStopTimeout, "assumed: ECS's default, which is shorter than the job runner's"
	seconds, isGiven := c.readCount(p)
	if isGiven {
		timeout, origin = time.Duration(seconds)*time.Second, c.citeProperty(p)
	}
	if runnerTimeout.Kind == ruby.Unknown {
		c.describeOrigin(s, "stop_timeout", runnerTimeout)
		origin = "assumed: the container's; the job runner's may be shorter"
	} else if own := time.Duration(runnerTimeout.Number) * time.Second; runnerTimeout.Kind == ruby.Integer && own <= timeout {
		timeout, origin = own, c.describeOrigin(s, "stop_timeout", runnerTimeout)
	}
	if isGiven || runnerTimeout.Kind != ruby.Nil {
		c.setKey(s, "stop_timeout", timeout, origin)
	}
}

// newApplicationServices returns the services to use when the input has no infrastructure:
// a web service and a job runner for each application, or one service without any.
func newApplicationServices(d *diagnostics, filter serviceFilter, applications []*rails.Application) (services []*service) {
	for _, a := range applications {
		prefix := ""
		if len(applications) > 1 {
			prefix = filepath.Base(a.Root) + "-"
		}
		services = append(services, &service{name: prefix + "web", application: a})
		if a.FindJobRunner() != "" {
			services = append(services, &service{name: prefix + "jobs", application: a, isWorker: true})
		}
	}
	if services == nil {
		services = []*service{{name: "app", application: &rails.Application{}}}
	}
	c := &converter{topology: newTopology(d, nil, nil)}
	c.services = services
	c.assignUniqueNames()
	if selected := filter.selectServices(services); len(selected) <= scenarios.MaxServices { // the caller reports the limit
		c.readServices(selected, nil)
	}
	return services
}
