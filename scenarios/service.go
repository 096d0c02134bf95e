package scenarios

import (
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

func (b *builder) readService(r reader, traffic sim.Traffic, policies map[string]policy.Policy) sim.Service {
	s := r.readTaskDefinition()
	s.Traffic = traffic
	s.Policies = r.readAttachedPolicies(policies)
	s.Scaling = r.getChild("scaling").readScalingSettings(s.Policies)
	r.readTaskLimits(&s)
	r.readJobSettings(&s)

	// Health checks and out-of-memory kills also replace tasks, but too rarely to list these defaults for them.
	deploys := b.hasEventFor(s.Name, sim.Deploy)
	changes := r.listDefaultsIf(len(s.Policies) > 0 || deploys || b.hasEventFor(s.Name, sim.KillTasks, sim.ClientHang, sim.CacheWrite, sim.SetDesiredCount))
	s.StartTime = changes.getDuration("start_time")
	s.BootTime = changes.readBootTime(s.CPU)
	s.BootTimeAssumed = !r.has("boot_time")
	s.BootCPU = changes.getOrDefault("boot_cpu", roundDerivedDefault(min(100, 100*1024/float64(s.CPU))))
	r.readWarmup(&s)
	s.RunningLag = changes.getDuration("running_lag")
	s.StopTimeout = changes.listDefaultsIf(s.Kind == sim.Worker).getDuration("stop_timeout")
	s.MinimumHealthyPercent = r.listDefaultsIf(deploys).getInt("minimum_healthy_percent")
	s.MaximumPercent = r.listDefaultsIf(deploys || b.root.getChild("database").has("max_connections", "instance_class")).getInt("maximum_percent")
	if s.Kind == sim.Web {
		s.LoadBalancer = r.getChild("load_balancer").readLoadBalancer(!changes.omitsDefaults)
	}

	retry := r.getChild("retry")
	s.Retry.Limit = retry.getInt("limit")
	if retry.node != nil && !retry.has("limit") {
		retry.reportMissing("limit, so nothing would be retried; add one, such as limit = 2")
	}
	retry = retry.listDefaultsIf(s.Retry.Limit > 0)
	s.Retry.Backoff = retry.getDuration("backoff")
	s.Retry.Multiplier = retry.getFloat("multiplier")
	s.Retry.Jitter = retry.getFloat("jitter")

	s.Price = b.readPrice(r.getChild("price"))
	s.SLO = b.readSLO(r.getChild("slo"))
	return s
}

// readTaskDefinition reads a task's size, server settings and endpoints.
func (r reader) readTaskDefinition() sim.Service {
	s := sim.Service{
		Name:           r.node.name,
		Kind:           sim.Kind(r.omitDefaults().getString("kind")),
		CPU:            r.getInt("cpu"),
		Workers:        r.getInt("workers"),
		Threads:        r.getInt("threads"),
		GVL:            r.getBool("gvl"),
		IdleCPU:        r.getFloat("idle_cpu"),
		RequestTimeout: r.getDuration("request_timeout"),
		Endpoints:      r.readEndpoints(),
	}
	if s.Workers*s.Threads > maxTaskThreads {
		r.reportError(r.findLastOverridden("threads", "workers"),
			"%d workers x %d threads is above the limit of %d threads a task; use more tasks",
			s.Workers, s.Threads, maxTaskThreads)
	}
	queries := r.listDefaultsIf(len(s.Endpoints) == 0 || s.HasStep(sim.DB, ""))
	s.Pool = queries.getOrDefault("pool", s.Threads)
	s.ExtraConnectionsPerWorker = r.omitDefaults().getInt("extra_connections_per_worker")
	poolKeys := queries.listDefaultsIf(s.Pool < s.Threads)
	s.CheckoutTimeout = poolKeys.getDuration("checkout_timeout")
	r.readServerDefaults(&s, queries)
	s.Backlog = r.listDefaultsIf(s.Kind == sim.Web && s.Queueing == sim.SharedQueue).getInt("backlog")
	if r.has("backlog") && s.Queueing == sim.PerWorkerQueue {
		r.builder.addNote("%s.backlog limits nothing: from version 7, Puma accepts every connection into a worker's own queue. For an older Puma, set puma_version.", r.path)
	}
	r.readMemory(&s)
	return s
}

func (r reader) readWarmup(s *sim.Service) {
	if !r.has("warmup_duration", "warmup_factor") {
		return
	}
	s.WarmupDuration = r.getOrDefault("warmup_duration", time.Minute)
	s.WarmupFactor = r.getOrDefault("warmup_factor", 3.0)
}

// readTaskLimits sets MinTasks, MaxTasks and Tasks. setStartingTasks may later derive Tasks from the traffic.
func (r reader) readTaskLimits(s *sim.Service) {
	tasks, isGiven := r.getGiven[int]("tasks")
	low := r.getInt("min_tasks")
	high, hasHigh := r.getGiven[int]("max_tasks")
	if !isGiven {
		tasks = max(1, low, r.getChild("observed").getGivenInt("tasks"))
		if r.has("min_tasks") && low == 0 && len(s.Policies) > 0 {
			tasks = 0
		}
	}
	if hasHigh && !isGiven {
		tasks = min(tasks, high)
	}

	defaultMin, defaultMax := tasks, max(tasks, low)
	for _, p := range s.Policies {
		if p.Scheduled != nil {
			defaultMax = max(defaultMax, getMaxScheduledTasks(p))
			continue
		}
		defaultMin = min(1, tasks)
		if !r.has("max_tasks") {
			r.reportMissing("max_tasks, which policy %s needs to scale up to; add it, such as max_tasks = 20", quoteString(p.Name))
		}
	}
	if hasHigh {
		defaultMin = min(defaultMin, high)
	}
	scales := r.listDefaultsIf(len(s.Policies) > 0)
	s.MinTasks = scales.getOrDefault("min_tasks", defaultMin)
	s.MaxTasks = scales.getOrDefault("max_tasks", defaultMax)
	s.Tasks = tasks
	if r.getChild("tasks").isValid() && r.getChild("min_tasks").isValid() && r.getChild("max_tasks").isValid() {
		s.Tasks = r.clampCount("tasks", tasks, s.MinTasks, s.MaxTasks)
	}
}

// getMaxScheduledTasks returns the larger of a scheduled action's min_tasks and max_tasks.
func getMaxScheduledTasks(p policy.Policy) (maximum int) {
	for _, n := range []*int{p.Scheduled.MinTasks, p.Scheduled.MaxTasks} {
		if n != nil {
			maximum = max(maximum, *n)
		}
	}
	return maximum
}

func (b *builder) setStartingTasks(r reader, i int) {
	s := &b.Config.Services[i]
	b.applyEarlierSchedules(i)
	if r.has("tasks") {
		if s.Tasks == 0 || !r.isTasksFromOtherTraffic() {
			return
		}
		s.MinStartingTasks = s.Tasks
	}
	if len(s.Policies) > 0 && len(s.Endpoints) > 0 {
		s.Tasks, s.TasksAssumed = sim.ComputeStartingTasks(&b.Config, i), true
	}
	if r.has("tasks") && s.Tasks > s.MinStartingTasks {
		r.recordAssumed("tasks", s.Tasks)
		b.addNote("%s starts with the %s that its policies would run at the first minute's traffic, not the %d of the extended file. Set tasks to override that.",
			r.path, format.Plural(s.Tasks, "task"), s.MinStartingTasks)
	}
	r.listDefaultsIf(s.MinTasks < s.MaxTasks || !r.has("min_tasks")).recordDefault("tasks", s.Tasks)
}

// isTasksFromOtherTraffic reports whether tasks comes from an extended file whose traffic was replaced. An import's
// is the desired count in the code, which auto scaling has long since changed, unless a plan is about to apply it.
func (r reader) isTasksFromOtherTraffic() bool {
	layer, traffic := r.getLayer("tasks"), r.getChild("traffic")
	return layer < baseLayer && !r.has("previous_tasks") && traffic.getLayer(traffic.findLastOverridden(append([]string{"enqueued_by"}, ownTrafficKeys...)...)) > layer
}

func (r reader) readLoadBalancer(tasksChange bool) sim.LoadBalancer {
	lb := sim.LoadBalancer{
		Algorithm:           sim.Algorithm(r.getString("algorithm")),
		IdleTimeout:         r.getDuration("idle_timeout"),
		KeepAlive:           r.getBool("keep_alive"),
		SlowStart:           r.getDuration("slow_start"),
		RegistrationDelay:   r.listDefaultsIf(tasksChange).getDuration("registration_delay"),
		DeregistrationDelay: r.listDefaultsIf(tasksChange).getDuration("deregistration_delay"),
		HealthChecks:        r.getBool("health_checks"),
	}
	checks := r.listDefaultsIf(lb.HealthChecks)
	lb.HealthCheckInterval = checks.getDuration("health_check_interval")
	lb.HealthCheckTimeout = checks.getDuration("health_check_timeout")
	lb.HealthyThreshold = checks.getInt("healthy_threshold")
	lb.UnhealthyThreshold = checks.getInt("unhealthy_threshold")
	lb.GracePeriod = checks.getDuration("health_check_grace_period")
	lb.MinimumHealthyTargetsCount = checks.omitDefaults().getInt("minimum_healthy_targets_count")
	lb.MinimumHealthyTargetsPercent = checks.omitDefaults().getInt("minimum_healthy_targets_percent")
	if lb.SlowStart > 0 && lb.Algorithm != sim.RoundRobin {
		r.reportError(r.findLastOverridden("slow_start", "algorithm"),
			`AWS allows slow_start with round robin only; set slow_start = "0s" or change the algorithm`)
	}
	return lb
}

// selectInheritedTable returns the table to read key name from: the service's if it has the key, else the top-level
// one. A default is recorded under the top-level table, unless only the service has the table.
func selectInheritedTable(own, shared reader, name string) reader {
	if own.has(name) || shared.node == nil && own.node != nil {
		return own
	}
	return shared
}

func (b *builder) readPrice(own reader) sim.Price {
	shared := b.root.getChild("price")
	from := func(name string) reader {
		return selectInheritedTable(own, shared, name).listDefaultsIf(!b.root.has("cluster"))
	}
	isGiven := from("vcpu_hour").has("vcpu_hour") && from("gb_hour").has("gb_hour")
	listed := listPrices[from("region").listDefaultsIf(!isGiven).getString("region")][from("architecture").listDefaultsIf(!isGiven).getString("architecture")]
	p := sim.Price{
		VCPUHour:  from("vcpu_hour").getOrDefault("vcpu_hour", listed.perVCPU),
		GBHour:    from("gb_hour").getOrDefault("gb_hour", listed.perGB),
		SpotShare: from("spot_share").omitDefaults().getFloat("spot_share"),
	}
	p.SpotBase = from("spot_base").listDefaultsIf(p.SpotShare > 0).getInt("spot_base")
	p.SpotDiscount = from("spot_discount").listDefaultsIf(p.SpotShare > 0).getFloat("spot_discount")
	return p
}

func (b *builder) readSLO(own reader) *sim.SLO {
	shared := b.root.getChild("slo")
	if own.node == nil && shared.node == nil {
		return nil
	}
	duration := func(name string) time.Duration { return selectInheritedTable(own, shared, name).getDuration(name) }
	slo := &sim.SLO{
		ErrorRate: selectInheritedTable(own, shared, "error_rate").getFloat("error_rate"),
		P50:       duration("p50"), P95: duration("p95"), P99: duration("p99"),
		Window: duration("window"),
	}
	if slo.Window%time.Minute != 0 {
		selectInheritedTable(own, shared, "window").reportError("window", `must be whole minutes, such as "5m", not %s`, FormatValue(slo.Window))
	}
	return slo
}

// readAttachedPolicies returns the policies that a service lists.
func (r reader) readAttachedPolicies(policies map[string]policy.Policy) (list []policy.Policy) {
	for _, item := range r.listItems("policies") {
		name := item.node.value.(string)
		if slices.ContainsFunc(list, func(p policy.Policy) bool { return p.Name == name }) {
			item.reportError("", "%s is listed twice; remove one", quoteString(name))
		} else if p, isValid := policies[name]; item.checkReference("", "policy", name) && isValid {
			list = append(list, p)
		}
	}
	return list
}
