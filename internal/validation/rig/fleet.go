package main

import (
	"fmt"
	"log"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/ecssim/ecssim/internal/validation/closedloop"
	"github.com/ecssim/ecssim/metrics"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// compressTime converts a simulated duration to a real one.
func compressTime(simulated time.Duration) time.Duration { return simulated / closedloop.Compression }

// loadFleetConfig returns a variant of a scenario file. It exits if the rig cannot run it.
func loadFleetConfig(path, variantName string) *sim.Config {
	variants := must(scenarios.Load(path, scenarios.Options{})).Variants
	index := slices.IndexFunc(variants, func(v scenarios.Variant) bool { return v.Config.Name == variantName })
	if index < 0 {
		log.Fatalf("%s has no variant %q", path, variantName)
	}
	cfg := &variants[index].Config
	service := &cfg.Services[0]
	lb := service.LoadBalancer
	for requirement, isMet := range map[string]bool{
		"one web service and no event":          len(cfg.Services) == 1 && service.Kind == sim.Web && len(cfg.Events) == 0,
		"a duration of whole minutes":           cfg.Duration%time.Minute == 0,
		"one vCPU for each worker":              service.CPU == 1024*service.Workers,
		"at least two traffic points":           len(service.Traffic.Points) >= 2,
		"no retries":                            service.Retry.Limit == 0,
		"health checks and keep-alive":          lb.HealthChecks && lb.KeepAlive,
		"round robin without slow_start":        lb.Algorithm == sim.RoundRobin && lb.SlowStart == 0,
		"a boot that passes its health checks":  !service.IsStoppedWhileBooting(),
		"policies on the one-minute CPU metric": !slices.ContainsFunc(service.Policies, isUnsupportedPolicy),
	} {
		if !isMet {
			log.Fatalf("%s: the rig requires %s", path, requirement)
		}
	}
	return cfg
}

func isUnsupportedPolicy(p policy.Policy) bool {
	metric, hasMetric := p.GetMetric()
	return hasMetric && (metric.Name != metrics.CPU || metric.Resolution != time.Minute)
}

// configureFleet writes config.json and haproxy.cfg to the working directory.
func configureFleet(cfg *sim.Config) {
	service := &cfg.Services[0]
	server := config{Workers: service.Workers, Threads: service.Threads, Pool: service.Pool,
		CheckoutTimeoutS: compressTime(service.CheckoutTimeout).Seconds(), Endpoints: map[string]endpoint{},
		options: options{ConnectionHold: string(service.ConnectionHold), CPUMode: "held"}}
	for _, e := range service.Endpoints {
		server.Endpoints[e.Name] = compressEndpoint(e)
	}
	const rubyQuantum = 100 * time.Millisecond
	writeJSON("config.json", struct {
		config
		QuantumMS float64 `json:"quantum_ms"`
	}{server, compressTime(rubyQuantum).Seconds() * 1000})
	exitOnError(os.WriteFile("haproxy.cfg", renderHAProxyConfig(service.LoadBalancer), 0o644))
}

// fleetRun is the clock and the measurements of one closed-loop run.
type fleetRun struct {
	start time.Time

	mu        sync.Mutex
	minutes   []closedloop.Minute
	sendLagMS []float64
}

func (r *fleetRun) sleepUntil(simulated time.Duration) {
	time.Sleep(time.Until(r.start.Add(compressTime(simulated))))
}

// runFleet sends the scenario's traffic through HAProxy while its policies scale the Pumas. It
// writes minutes.csv to the working directory.
func runFleet(cfg *sim.Config, seed uint64) {
	service := &cfg.Services[0]
	scaler := must(policy.NewScaler(policy.Config{Min: service.MinTasks, Max: service.MaxTasks, Desired: service.Tasks,
		Policies: service.Policies, Settings: service.Scaling, Start: cfg.Start, Seed: seed}))
	requests := drawRequests(service, cfg.Duration, seed)
	tasks := &scheduler{service: service, launcher: startLauncher()}
	defer tasks.launcher.killAll()
	tasks.launchInitialTasks(scaler.Desired())

	ticksBefore := readMachineTicks()
	run := &fleetRun{start: time.Now(), minutes: make([]closedloop.Minute, cfg.Duration/time.Minute)}
	go run.sendRequests(requests)
	for now := range toSeconds(cfg.Duration) {
		run.sleepUntil(time.Duration(now) * time.Second)
		minute := &run.minutes[now/60]
		if now > 0 && now%samplePeriod == 0 {
			tasks.sampleCPU(now)
		}
		if (now+samplePeriod)%60 == 0 {
			bucket := tasks.closeCPUBucket()
			minute.CPU = bucket.Sum / bucket.Count
			for _, feed := range scaler.Feeds() {
				feed.Series.Publish(now+samplePeriod-60, bucket)
			}
		}
		scaler.Tick(now, policy.State{Running: tasks.countRunningForScaling(now)})
		tasks.updateHealth(now)
		tasks.scheduleTasks(now, scaler.Desired())
		tasks.applyTransitions(now)
		minute.Desired += float64(scaler.Desired()) / 60
		minute.Tasks += float64(tasks.countTasks(func(t *task) bool { return t.isRunning(now) })) / 60
	}
	run.sleepUntil(cfg.Duration)

	run.mu.Lock()
	defer run.mu.Unlock()
	exitOnError(closedloop.WriteRuns("minutes.csv", []closedloop.Run{{Seed: seed, Minutes: run.minutes}}))
	fmt.Printf("send lag, ms: %+v; tasks launched: %d\n", summarizeValues(run.sendLagMS), len(tasks.tasks))
	printIdleShare(ticksBefore)
}

// sendRequests sends each request at its time, open loop. As in the simulator, a request counts
// in the minute of its arrival and a failure in the minute of its response.
func (r *fleetRun) sendRequests(requests []request) {
	haproxy := &client{network: "unix", address: "http.sock", keepAlive: true}
	for _, request := range requests {
		r.sleepUntil(request.at)
		go func() {
			sendLag := time.Since(r.start) - compressTime(request.at)
			r.mu.Lock()
			r.minutes[request.at/time.Minute].Requests++
			r.sendLagMS = append(r.sendLagMS, sendLag.Seconds()*1000)
			r.mu.Unlock()
			r.countResponse(haproxy.getBody(request.path))
		}()
	}
}

func (r *fleetRun) countResponse(body string) {
	index := int(time.Since(r.start) / compressTime(time.Minute))
	if body == "ok" || index >= len(r.minutes) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.minutes[index].Failures++
	switch body {
	case "pool_timeout":
		r.minutes[index].PoolTimeouts++
	case "gateway_timeout":
		r.minutes[index].GatewayTimeouts++
	case "task_lost", "no_task":
	default:
		log.Fatalf("unexpected response %q from HAProxy", body)
	}
}
