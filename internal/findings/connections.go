package findings

import (
	"fmt"
	"slices"
	"sort"

	"github.com/ecssim/ecssim/internal/bottleneck"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// Codes of the findings about a connection budget over its limit.
const (
	CodeConnectionsExceedMax Code = "connections-exceed-max"
	CodeProxyPinned          Code = "proxy-pinned"
)

func init() {
	registerChecks(
		check{code: CodeConnectionsExceedMax, isStatic: true, detectShared: detectExcessConnections},
		check{code: CodeProxyPinned, isStatic: true, detectShared: detectPinnedConnections},
	)
}

// Budget compares the database connections that the services can open with the limit.
type Budget struct {
	Services         []ServiceBudget // in the Config's order
	OtherConnections int             // held by other clients, and included in the totals; 0 behind a pooler
	Limit            int             // max_connections, or the pooler's client limit, or its size if it pins; 0 is unlimited

	AtMin, AtMax, InDeploy int // totals; InDeploy has every service deploying at its maximum

	Pooler *PoolerBudget // nil: tasks connect directly
}

// ServiceBudget is one service's part of a Budget.
type ServiceBudget struct {
	Service   string
	Workers   int
	PerWorker int // the smaller of pool and threads, plus the extra connections
	PerTask   int

	MinTasks, MaxTasks, DeployTasks int // MaxTasks includes scheduled maxima and set_desired_count events
	AtMin, AtMax, InDeploy          int // connections

	// SafeTasks is the largest max_tasks that stays within the limit during a
	// deploy, with the other services unchanged. It is -1 if there is no limit.
	SafeTasks int
}

// PoolerBudget counts the connections between a pooler and the database.
type PoolerBudget struct {
	PoolSize, OtherConnections, MaxConnections int

	isLimit bool // it pins connections, and accepts at least as many clients
}

// IsLimitedByPinning reports whether Limit is the size of a pooler that pins connections.
func (b Budget) IsLimitedByPinning() bool { return b.Pooler != nil && b.Pooler.isLimit }

func (b Budget) isOverLimit(connectionCount int) bool {
	return b.Limit > 0 && connectionCount > b.Limit
}

func (b Budget) isPoolerOverLimit() bool {
	p := b.Pooler
	return p != nil && p.MaxConnections > 0 && min(p.PoolSize, b.InDeploy)+p.OtherConnections > p.MaxConnections
}

// ComputeConnectionBudget computes the budget from the configuration alone.
func ComputeConnectionBudget(config *sim.Config) Budget {
	db := &config.Database
	b := Budget{OtherConnections: db.OtherConnections, Limit: db.MaxConnections}
	if p := db.Pooler; p != nil {
		b = Budget{Limit: p.MaxClientConnections, Pooler: &PoolerBudget{PoolSize: p.PoolSize, OtherConnections: db.OtherConnections, MaxConnections: db.MaxConnections}}
		if size := db.GetPoolerSize(); p.Pinned && (b.Limit == 0 || size <= b.Limit) {
			b.Limit, b.Pooler.isLimit = size, true
		}
	}
	b.AtMin, b.AtMax, b.InDeploy = b.OtherConnections, b.OtherConnections, b.OtherConnections
	for i := range config.Services {
		s := &config.Services[i]
		row := ServiceBudget{Service: s.Name, Workers: s.Workers, PerWorker: min(s.Pool, s.Threads) + s.ExtraConnectionsPerWorker,
			MinTasks: s.MinTasks, MaxTasks: max(computeHighestMaxTasks(s), s.Tasks), SafeTasks: -1}
		for _, e := range config.Events {
			if e.Type == sim.SetDesiredCount && e.IsTargeting(s.Name) {
				row.MaxTasks = max(row.MaxTasks, e.Tasks)
			}
		}
		row.PerTask, row.DeployTasks = row.Workers*row.PerWorker, countDeployTasks(row.MaxTasks, s.MaximumPercent)
		row.AtMin, row.AtMax, row.InDeploy = row.PerTask*row.MinTasks, row.PerTask*row.MaxTasks, row.PerTask*row.DeployTasks
		b.AtMin, b.AtMax, b.InDeploy = b.AtMin+row.AtMin, b.AtMax+row.AtMax, b.InDeploy+row.InDeploy
		b.Services = append(b.Services, row)
	}
	for i := range b.Services {
		if row := &b.Services[i]; b.Limit > 0 {
			available := b.Limit - (b.InDeploy - row.InDeploy)
			row.SafeTasks = sort.Search(b.Limit, func(n int) bool {
				return countDeployTasks(n+1, config.Services[i].MaximumPercent)*row.PerTask > available
			})
		}
	}
	return b
}

// countDeployTasks returns the peak number of old and new tasks during a deploy.
// A deploy starts one task for each old one, so it never uses more than 200%.
func countDeployTasks(desiredCount, maximumPercent int) int {
	return max(desiredCount, desiredCount*min(maximumPercent, 200)/100)
}

func detectExcessConnections(variant *scenarios.Variant, analysis *bottleneck.Analysis) []Finding {
	b := ComputeConnectionBudget(analysis.Config)
	switch isOverLimit := b.isOverLimit(b.InDeploy); {
	case isOverLimit && b.IsLimitedByPinning():
		return nil // proxy-pinned covers it
	case isOverLimit:
		limit := "the database allows"
		if b.Pooler != nil {
			limit = "the pooler allows"
		}
		return []Finding{reportExceededBudget(variant, analysis, b, limit, func(m *minute) bool { return m.HasRefusedConnections })}
	case b.isPoolerOverLimit():
		p := b.Pooler
		f := Finding{Severity: Warning, Title: "The pooler can open more connections than the database allows",
			Message: fmt.Sprintf("Its %s connections and the %s of other clients exceed max_connections, which is %s.",
				format.Integer(p.PoolSize), format.Integer(p.OtherConnections), format.Integer(p.MaxConnections))}
		f.offer(Remedy{"Make its pool smaller.", settings{setPoolerKey("pool_size", analysis.Config.Database.GetPoolerSize())}})
		return []Finding{f}
	}
	return nil
}

func detectPinnedConnections(variant *scenarios.Variant, analysis *bottleneck.Analysis) []Finding {
	b := ComputeConnectionBudget(analysis.Config)
	isWaiting := func(m *minute) bool { return m.IsPoolerSaturated }
	// Tasks that drain after a scale-in or a failed health check can exceed the budget's worst case.
	hasWaited := slices.ContainsFunc(analysis.Services, func(s *bottleneck.Service) bool { return slices.ContainsFunc(s.Minutes, isWaiting) })
	if !b.IsLimitedByPinning() || !b.isOverLimit(b.InDeploy) && !hasWaited {
		return nil
	}
	pooler, reason := "RDS Proxy", "RDS Proxy pins a connection at its first SET, and Rails sends several on every connect, so it shares none."
	if analysis.Config.Database.Pooler.Type != sim.RDSProxy {
		pooler, reason = "PgBouncer", "In session mode, PgBouncer keeps a database connection for each client, so it shares none."
	}
	f := reportExceededBudget(variant, analysis, b, pooler+" can pin only", isWaiting)
	f.Message = joinSentences(reason, f.Message)
	return []Finding{f}
}

// reportExceededBudget reports a budget over its limit. limit is the subject and verb that precede
// b.Limit in the title, and isAtLimit selects the minutes of a run in which the limit was reached.
func reportExceededBudget(variant *scenarios.Variant, analysis *bottleneck.Analysis, b Budget, limit string, isAtLimit func(*minute) bool) Finding {
	f, subject, count := Finding{Severity: Warning}, "A deploy at full size", b.InDeploy
	if b.isOverLimit(b.AtMax) {
		f.Severity, subject, count = Error, "Scaling out", b.AtMax
	}
	if b.isOverLimit(b.AtMin) && b.AtMin == b.AtMax {
		subject = "The tasks"
	}
	f.Title = fmt.Sprintf("%s can open %s connections, and %s %s", subject, format.Integer(count), limit, format.Integer(b.Limit))
	if !b.isOverLimit(count) {
		f.Title = fmt.Sprintf("Stopping tasks still held connections, and %s %s", limit, format.Integer(b.Limit))
	}
	var terms []string
	for i, row := range b.Services {
		terms = append(terms, fmt.Sprintf("%s %d x %d x %d", row.Service, row.MaxTasks, row.Workers, row.PerWorker))
		f.causedMinutes = append(f.causedMinutes, analysis.Services[i].FilterMinutes(isAtLimit)...)
	}
	if b.OtherConnections > 0 {
		terms = append(terms, format.Integer(b.OtherConnections)+" for other clients")
	}
	var measurement string
	if impact := summarizeImpact(f.causedMinutes); len(impact.minutes) > 0 {
		f.Severity, f.impactScore, f.explainedMinutes = Error, impact.computeScore(), impact.minutes
		measurement = fmt.Sprintf("The limit was reached at %s, and %s failed.", FormatRunTime(variant, impact.from), format.Plural(impact.failedCount, "request"))
	}
	if len(b.Services) == 1 {
		f.Service = b.Services[0].Service
	}
	f.Message = joinSentences(fmt.Sprintf("Tasks x workers x connections (%s) come to %s at the maximum and %s during a deploy, against a limit of %s.",
		format.List(terms), format.Integer(b.AtMax), format.Integer(b.InDeploy), format.Integer(b.Limit)), measurement)
	f.offer(listBudgetRemedies(variant, analysis, b)...)
	return f
}
