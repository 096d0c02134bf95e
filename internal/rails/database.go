package rails

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/rails/ruby"
)

// solidQueueConnections is what each Solid Queue process adds to its threads' connections: one polls, and one sends heartbeats.
const solidQueueConnections = 2

var (
	knownAdapters = []string{"postgresql", "mysql2", "trilogy"}

	urlPoolSize = regexp.MustCompile(`[?&](?:pool|max_connections)=([^&]*)`)
	urlHost     = regexp.MustCompile(`^\w+://(?:.*@)?([^/:?]+)`)
)

// pool is one of the application's connection pools.
type pool struct {
	name     string
	size     ruby.Value
	host     string // may be a secret; empty if no file gives it
	isRemote bool   // it is a replica's or SQLite's, so it is not on the primary's server
}

// readDatabase reads the pools of database.yml.
func (r *resolver) readDatabase() {
	file, missing := r.findConfigFile(ruby.Value{}, "config/database.yml")
	if file == nil {
		missing = missing.Assume("the repository has no config/database.yml")
	}
	top := r.readYAML(file, missing)
	section := top.getSection(r.railsEnv)
	if file != nil && section.node == nil {
		section.origin = section.origin.Assume(file.name + " has no section for the container's RAILS_ENV")
	}
	// With several databases, every value of the section is a mapping. The primary is the first, unless one has that name.
	names := section.listKeys()
	primary, others := section, []pool(nil)
	if names != nil && !slices.ContainsFunc(names, func(name string) bool { return !section.getChild(name).isMapping() }) {
		primaryName := names[max(0, slices.Index(names, "primary"))]
		primary = section.getChild(primaryName)
		for _, name := range names {
			if name != primaryName {
				others = append(others, r.readPool(name, section.getChild(name), top.getChild("shared")))
			}
		}
	}
	main := r.readPool("", primary, top.getChild("shared"))
	if r.Pool = main.size; file == nil && r.Pool.Kind == ruby.Integer && r.Pool.Sources[0] == defaultPoolSource {
		r.Pool = missing
	}
	if adapter := primary.getValue("adapter"); adapter.Kind == ruby.String && slices.Contains(knownAdapters, adapter.Text) {
		r.Adapter = adapter
	}
	r.countExtraConnections(main, others)
}

const defaultPoolSource = "Active Record's default"

// readPool applies Active Record's precedence: the URL's query, the configuration's keys, then those under shared.
func (r *resolver) readPool(name string, config, shared yamlValue) pool {
	variable := "DATABASE_URL"
	if name != "" {
		variable = strings.ToUpper(name) + "_" + variable
	}
	url := config.getValue("url")
	if config.getChild("url").node == nil {
		url = r.getVariable(variable)
	}
	p := pool{name: name, host: config.getValue("host").Text}
	p.isRemote = config.getValue("replica").Text == "true" || config.getValue("adapter").Text == "sqlite3"
	if match := urlHost.FindStringSubmatch(url.Text); match != nil {
		p.host = match[1]
	}
	if match := urlPoolSize.FindStringSubmatch(url.Text); match != nil {
		p.size = ruby.NewString(match[1]).DeriveFrom(ruby.Value{Sources: url.Sources})
		if url.Kind == ruby.Unknown {
			p.size = p.size.Assume(url.Reason)
		}
	} else if url.Kind == ruby.Unknown && name == "" && r.HasFiles() {
		r.addNote("Confirm: the database URL of %s, which is not in the files, has no pool= parameter. One would replace the pool of database.yml.")
	}
	p.size = convertToCount(p.size.Or(r.getPoolSize(config), r.getPoolSize(shared), ruby.NewInteger(5, defaultPoolSource)))
	return p
}

// getPoolSize returns max_connections, which Rails reads from 8.1, or else pool.
func (r *resolver) getPoolSize(config yamlValue) ruby.Value {
	limit := config.getChild("max_connections")
	if limit.node == nil || r.isGemOlder("activerecord", 8, 1) {
		return config.getValue("pool")
	}
	return limit.getValue().Or(ruby.NewUnknown("max_connections in database.yml is empty, which is no limit"))
}

// countExtraConnections sets the most connections that a worker opens outside the primary pool.
// A pool opens them on demand, so it has at most one for each thread that uses it.
func (r *resolver) countExtraConnections(primary pool, others []pool) {
	count, runnerCount := 0, 0
	if r.Program == SolidQueue {
		runnerCount = solidQueueConnections
	}
	extra := ruby.Value{}
	for _, p := range others {
		demand := cmp.Or(int(r.Threads.Number), int(p.size.Number))
		if p.name == "queue" {
			demand, runnerCount = demand+runnerCount, 0
		}
		if p.isRemote || p.host != primary.host && p.host != "" && primary.host != "" {
			r.addNote("Not modelled: the replicas and other database servers in the database.yml of %s.")
			continue
		}
		if p.size.Kind == ruby.Integer {
			demand = min(demand, int(p.size.Number))
		}
		count += demand
		extra = extra.DeriveFrom(ruby.Value{Sources: p.size.Sources, Reason: "each thread is taken to use every other pool of database.yml"})
	}
	if runnerCount > 0 {
		extra = extra.DeriveFrom(ruby.Value{Sources: []string{"Solid Queue's polling and heartbeat"}})
	}
	if count+runnerCount > 0 {
		r.ExtraConnections = ruby.NewInteger(count + runnerCount).DeriveFrom(extra)
	}
}
