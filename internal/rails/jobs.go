package rails

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/rails/ruby"
)

// readSidekiq applies Sidekiq's precedence: flags, the file's section for the environment, its top level, then RAILS_MAX_THREADS.
func (r *resolver) readSidekiq() {
	top := r.readYAML(r.findConfigFile(r.getFlag("-C", "--config"), "config/sidekiq.yml", "config/sidekiq.yml.erb"))
	section := top.getSection(r.railsEnv)
	defaultThreads := r.newDefault(5)
	if r.isGemOlder("sidekiq", 5, 2) {
		defaultThreads = r.newDefault(25)
	} else if r.isGemOlder("sidekiq", 7, 0) {
		defaultThreads = r.newDefault(10)
	}
	// An initializer runs last, but possibly under a condition or for another capsule.
	override := r.findRubySetting(`(?:\.concurrency|\[:concurrency\])`, "config/initializers/sidekiq.rb")
	r.Threads = r.getFlag("-c", "--concurrency").Or(section.getValue("concurrency"), top.getValue("concurrency"), r.getVariable("RAILS_MAX_THREADS"), defaultThreads)
	if override.Kind != ruby.Nil || top.getChild("capsules").node != nil {
		r.Threads = r.Threads.Assume("config/initializers/sidekiq.rb or a capsule also sets a concurrency")
	}
	r.Workers = ruby.NewInteger(1, "Sidekiq is one process")
	if count := r.getVariable("SIDEKIQ_COUNT"); count.Kind != ruby.Nil {
		r.Workers = count.Assume("SIDEKIQ_COUNT applies only under sidekiqswarm")
	}
	r.ShutdownTimeout = r.getFlag("-t", "--timeout").Or(section.getValue("timeout"), top.getValue("timeout"), r.newDefault(25))

	queues, isWeighted := r.listFlagValues("-q", "--queue"), false
	if queues == nil {
		list := section.getChild("queues")
		if list.node == nil {
			list = top.getChild("queues")
		}
		for _, item := range list.listItems() {
			pair := item.listItems() // a name, or [name, weight]
			queues, isWeighted = append(queues, pair[0].getValue()), isWeighted || len(pair) > 1
		}
	}
	if isWeighted || slices.ContainsFunc(queues, func(v ruby.Value) bool { return strings.Contains(v.Text, ",") }) {
		r.addNote("Not modelled: the weights of the Sidekiq queues of %s. Its jobs share one queue, unless queues lists them in strict priority.")
		return
	}
	r.setQueues(queues)
}

// setQueues sets Queues, unless a name is unknown or is a pattern.
func (r *resolver) setQueues(names []ruby.Value) {
	if slices.ContainsFunc(names, func(v ruby.Value) bool { return v.Kind != ruby.String || strings.Contains(v.Text, "*") }) {
		return
	}
	isListed := map[string]bool{}
	for _, name := range names {
		if text := strings.TrimSpace(name.Text); !isListed[text] && text != "" {
			r.Queues, isListed[text] = append(r.Queues, text), true
		}
		r.QueueOrigin = r.QueueOrigin.DeriveFrom(ruby.Value{Reason: name.Reason, Sources: names[0].Sources})
	}
}

// readSolidQueue reads the worker processes of queue.yml. A scenario has one kind, so several kinds are averaged.
func (r *resolver) readSolidQueue() {
	flag := r.getFlag("-c", "--config-file", "--config_file").Or(r.getVariable("SOLID_QUEUE_CONFIG"))
	config := r.readYAML(r.findConfigFile(flag, "config/queue.yml", "config/solid_queue.yml"))
	if section := config.getSection(r.railsEnv); section.node != nil {
		config = section
	}
	workers := config.getChild("workers").listItems()
	if workers == nil {
		workers = []yamlValue{config.getChild("workers")}
	}
	processCount, threadCount := 0, 0
	for _, worker := range workers {
		processes := convertToCount(worker.getValue("processes").Or(r.newDefault(1)))
		threads := convertToCount(worker.getValue("threads").Or(r.newDefault(3)))
		r.Workers, r.Threads = r.Workers.DeriveFrom(processes), r.Threads.DeriveFrom(threads)
		if processes.Kind == ruby.Unknown {
			processes.Number = 1
		}
		if threads.Kind == ruby.Unknown {
			threads.Number = 3
		}
		processCount += int(processes.Number)
		threadCount += int(processes.Number * threads.Number)
	}
	r.Workers = ruby.NewInteger(processCount).DeriveFrom(r.Workers)
	r.Threads = ruby.NewInteger((threadCount + processCount - 1) / max(1, processCount)).DeriveFrom(r.Threads)
	if len(workers) > 1 {
		r.Threads = r.Threads.Assume(fmt.Sprintf("it is the mean of %d kinds of worker, which are simulated as sharing their queues", len(workers)))
	} else {
		var names []ruby.Value
		for _, item := range workers[0].getChild("queues").listItems() {
			names = append(names, item.getValue())
		}
		r.setQueues(names)
	}
	r.ShutdownTimeout = r.findRubySetting(`(?:solid_queue|SolidQueue)\.shutdown_timeout`, r.listRailsConfigFiles("solid_queue")...).Or(r.newDefault(5))
}

// readGoodJob applies GoodJob's precedence: the flag, Rails's configuration, then the variables.
func (r *resolver) readGoodJob() {
	r.Workers = ruby.NewInteger(1, "GoodJob is one process")
	r.Threads = r.getFlag("--max-threads").Or(r.findRubySetting(`good_job\.max_threads`, r.listRailsConfigFiles("good_job")...),
		r.getVariable("GOOD_JOB_MAX_THREADS"), r.getVariable("RAILS_MAX_THREADS"), r.newDefault(5)).
		Assume("GoodJob's queue string can also set thread counts")
}

// listRailsConfigFiles returns the files that may configure a gem, in the order in which Rails loads them.
func (r *resolver) listRailsConfigFiles(gem string) []string {
	return []string{"config/application.rb", "config/environments/" + r.railsEnv.Text + ".rb", "config/initializers/" + gem + ".rb"}
}
