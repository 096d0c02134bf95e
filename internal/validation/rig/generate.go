package main

import (
	"fmt"
	"log"
	"math/rand"
	"os"
	"path/filepath"
)

type endpoint struct {
	Steps []map[string]float64 `json:"steps"`
	CV    float64              `json:"cv,omitempty"` // of each step's gamma distribution; 0 is constant
}

type config struct {
	Workers          int                 `json:"workers"`
	Threads          int                 `json:"threads"`
	Pool             int                 `json:"pool"`
	CheckoutTimeoutS float64             `json:"checkout_timeout_s"`
	Cores            int                 `json:"cores"`
	DurationS        float64             `json:"duration_s"`
	Endpoints        map[string]endpoint `json:"endpoints"`
	options
}

// options are the ways a case may differ from the rig's usual behaviour.
type options struct {
	ConnectionHold string `json:"connection_hold,omitempty"` // "query" returns the connection after each query
	KeepAlive      bool   `json:"keep_alive,omitempty"`      // the client reuses its TCP connections
	CPUMode        string `json:"cpu_mode,omitempty"`        // "held" sleeps with the GVL instead of using CPU
}

type traffic struct {
	Seed      int64
	Even      bool         // fixed gaps instead of Poisson
	First     string       // endpoint requested once at time 0, if any
	Phases    [][2]float64 // seconds, requests per second
	Endpoints []struct {
		Name  string
		Share float64
		endpoint
	}
}

// generateInputs writes config.json, arrivals.csv and scenario.toml for one case, beside its versions.txt.
func generateInputs(casesPath, overheadsPath, name, directory string) {
	var file struct {
		Traffic map[string]traffic
		Cases   map[string]struct {
			Workers, Threads, Pool int
			Traffic                string
			options
		}
	}
	readJSON(casesPath, &file)
	c := file.Cases[name]
	tr, ok := file.Traffic[c.Traffic]
	if !ok {
		log.Fatalf("no case %q with known traffic in %s", name, casesPath)
	}
	cfg := config{Workers: c.Workers, Threads: c.Threads, Pool: c.Pool,
		CheckoutTimeoutS: 5, Cores: c.Workers, Endpoints: map[string]endpoint{}, options: c.options}
	for _, e := range tr.Endpoints {
		cfg.Endpoints[e.Name] = e.endpoint
	}

	rng := rand.New(rand.NewSource(tr.Seed))
	gap := rng.ExpFloat64
	if tr.Even {
		gap = func() float64 { return 1 }
	}
	drawEndpoint := func() (name string) {
		u := rng.Float64()
		for _, e := range tr.Endpoints {
			name = e.Name
			u -= e.Share
			if u < 0 {
				break
			}
		}
		return name
	}
	out := []byte("time,endpoint\n")
	if tr.First != "" {
		out = fmt.Appendf(out, "0.000000,%s\n", tr.First)
	}
	for _, p := range tr.Phases {
		start, rate := cfg.DurationS, p[1]
		cfg.DurationS += p[0]
		for t := start + gap()/rate; t < cfg.DurationS; t += gap() / rate {
			out = fmt.Appendf(out, "%.6f,%s\n", t, drawEndpoint())
		}
	}
	writeJSON(filepath.Join(directory, "config.json"), cfg)
	exitOnError(os.WriteFile(filepath.Join(directory, "arrivals.csv"), out, 0o644))
	exitOnError(os.WriteFile(filepath.Join(directory, "scenario.toml"), renderScenario(directory, overheadsPath), 0o644))
}
