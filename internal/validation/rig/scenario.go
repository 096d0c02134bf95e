package main

import (
	"cmp"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// overhead is the time that the real stack adds to a step. Wall time includes the CPU time.
type overhead struct {
	Wall float64 `json:"wall_ms"`
	CPU  float64 `json:"cpu_ms"`
}

// overheads is the part of overheads.json that scenarios are built from.
type overheads struct {
	Light struct {
		Request      overhead `json:"per_request"`
		FirstQuery   overhead `json:"first_query"`
		FurtherQuery overhead `json:"further_query"`
		CPUStep      overhead `json:"cpu_step"`
		IOStep       overhead `json:"io_step"`
	} `json:"at_20_per_s"`
}

type step struct {
	kind string // cpu, db or io
	ms   float64
}

// addOverheads lengthens an endpoint's steps by the measured overheads. The
// CPU part of a query or sleep joins the cpu step before it, and the rest of
// its overhead the step itself. Time outside Puma is no step: package
// validation adds it to the simulated latency.
func addOverheads(e endpoint, connectionHold string, o overheads) []step {
	steps := []step{{"cpu", o.Light.Request.CPU}}
	addCPU := func(ms float64) {
		if last := &steps[len(steps)-1]; last.kind == "cpu" {
			last.ms += ms
		} else {
			steps = append(steps, step{"cpu", ms})
		}
	}
	addWait := func(kind string, ms float64, c overhead) {
		addCPU(c.CPU)
		steps = append(steps, step{kind, ms + c.Wall - c.CPU})
	}
	query := o.Light.FirstQuery
	for _, s := range e.Steps {
		for kind, ms := range s {
			switch kind {
			case "cpu_ms":
				addCPU(ms + o.Light.CPUStep.CPU)
			case "io_ms":
				addWait("io", ms, o.Light.IOStep)
			case "db_ms":
				addWait("db", ms, query)
				if connectionHold != "query" {
					query = o.Light.FurtherQuery
				}
			}
		}
	}
	return steps
}

const scenarioHeader = `# The recorded steps, plus the rig's overheads as measured at light load.
duration = "4m"

[service.app]
cpu = %d
memory = 8192
min_tasks = 1
max_tasks = 1
puma_version = %q
rails_version = %q
workers = %d
threads = %d
pool = %d
checkout_timeout = "%gs"
connection_hold = %q
`

// environment is the keys of a config.json for what was set up by hand around the rig.
type environment struct {
	CPUQuota   float64 `json:"cpu_quota"`   // vCPUs, through the cgroup's CFS quota
	Backlog    int     `json:"backlog"`     // of the listening socket
	PoolerSize int     `json:"pooler_size"` // of a PgBouncer in transaction mode
}

var versionsPattern = regexp.MustCompile(`puma ([\d.]+), activerecord ([\d.]+)`)

// renderScenario returns the scenario file that replays a recording in the simulator, from
// the config.json and versions.txt in its directory.
func renderScenario(directory, overheadsPath string) []byte {
	var cfg struct {
		config
		environment
	}
	var o overheads
	readJSON(filepath.Join(directory, "config.json"), &cfg)
	readJSON(overheadsPath, &o)
	versions := versionsPattern.FindSubmatch(must(os.ReadFile(filepath.Join(directory, "versions.txt"))))
	if versions == nil {
		log.Fatalf("versions.txt in %s does not match %v", directory, versionsPattern)
	}
	out := fmt.Appendf(nil, scenarioHeader, int(1024*cmp.Or(cfg.CPUQuota, float64(cfg.Cores))), versions[1], versions[2],
		cfg.Workers, cfg.Threads, cfg.Pool, cfg.CheckoutTimeoutS, cmp.Or(cfg.ConnectionHold, "request"))
	if cfg.Backlog > 0 {
		out = fmt.Appendf(out, "backlog = %d\n", cfg.Backlog)
	}
	if cfg.PoolerSize > 0 {
		out = fmt.Appendf(out, "\n[database.pooler]\npool_size = %d\n", cfg.PoolerSize)
	}
	out = fmt.Appendf(out, "\n[service.app.load_balancer]\nidle_timeout = \"%gs\"\nhealth_checks = false\nkeep_alive = %t\n",
		clientTimeout.Seconds(), cfg.KeepAlive)
	out = append(out, "\n[service.app.traffic]\narrivals = \"arrivals.csv\"\n"...)
	for _, name := range slices.Sorted(maps.Keys(cfg.Endpoints)) {
		var steps []string
		for _, s := range addOverheads(cfg.Endpoints[name], cfg.ConnectionHold, o) {
			steps = append(steps, fmt.Sprintf(`{ %s = "%gms" }`, s.kind, roundToThousandths(s.ms)))
		}
		out = fmt.Appendf(out, "\n[service.app.endpoint.%s]\ncv = %g\nsteps = [%s]\n", name, cfg.Endpoints[name].CV, strings.Join(steps, ", "))
	}
	return out
}
