package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/ecssim/ecssim/internal/run"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/sim"
)

// JSON returns the document of run --json. docs/json.md describes its keys.
func (r Run) JSON() any {
	return struct {
		Schema      int           `json:"schema"`
		Summary     string        `json:"summary"`
		Best        []string      `json:"best"`
		Recommended bool          `json:"recommended"`
		Variants    []variantJSON `json:"variants"`
	}{Schema, r.buildSummary().Headline, r.listBestNames(), r.Recommendation.Recommendable, mapSlice(r.Variants, newVariantJSON)}
}

type variantJSON struct {
	Name        string                 `json:"name"`
	Seed        uint64                 `json:"seed"`
	Start       string                 `json:"start"`
	Duration    int                    `json:"duration_s"`
	Services    map[string]serviceJSON `json:"services"`
	Cluster     clusterJSON            `json:"cluster"`
	Database    databaseJSON           `json:"database"`
	Cost        float64                `json:"cost_usd"`
	MonthlyCost float64                `json:"monthly_usd"`
	HasSLO      bool                   `json:"has_slo"`
	MeetsSLO    bool                   `json:"meets_slo"`
	Held        bool                   `json:"held"`
	Failures    []failureJSON          `json:"failures"`
	Runs        runsJSON               `json:"runs"`
	Stress      []stressTrialJSON      `json:"stress"`
	Activities  []activityJSON         `json:"activities"`
	Holds       []holdJSON             `json:"holds"`
	Incidents   []incidentJSON         `json:"incidents"`
	Findings    []findingJSON          `json:"findings"`
	Observed    []observationJSON      `json:"observed"`
	guessesJSON
	inputsJSON
}

type serviceJSON struct {
	Requests        int64                   `json:"requests"`
	OK              int64                   `json:"ok"`
	Unfinished      int64                   `json:"unfinished"`
	Retries         int64                   `json:"retries"`
	JobsInterrupted int64                   `json:"jobs_interrupted"`
	Interruptions   []interruptionJSON      `json:"interruptions,omitempty"`
	Errors          map[string]int64        `json:"errors"`
	ErrorRate       float64                 `json:"error_rate"`
	Latency         latencyJSON             `json:"latency_ms"`
	Endpoints       map[string]endpointJSON `json:"endpoints"`
	CPU             rangeJSON               `json:"cpu_percent"`
	Memory          rangeJSON               `json:"memory_percent"`
	Tasks           rangeJSON               `json:"tasks"`
	TaskHours       float64                 `json:"task_hours"`
	Cost            float64                 `json:"cost_usd"`
	Queue           *queueJSON              `json:"queue,omitzero"`
	SLO             *sloJSON                `json:"slo,omitzero"`
}

type endpointJSON struct {
	Requests          int64       `json:"requests"`
	Latency           latencyJSON `json:"latency_ms"`
	ConnectionSeconds float64     `json:"connection_seconds"`
}

type queueJSON struct {
	Depth float64 `json:"depth_max"`
	Age   float64 `json:"oldest_job_max_s"`
}

type sloJSON struct {
	Met            bool    `json:"met"`
	Window         int     `json:"window_s"`
	ErrorRate      float64 `json:"worst_error_rate"`
	P50            float64 `json:"worst_p50_ms"`
	P95            float64 `json:"worst_p95_ms"`
	P99            float64 `json:"worst_p99_ms"`
	MinutesOutside int     `json:"minutes_outside"`
	FirstMiss      int     `json:"first_miss_s,omitzero"`
}

type clusterJSON struct {
	LaunchType    string    `json:"launch_type"`
	CPU           rangeJSON `json:"cpu_percent"`
	Memory        rangeJSON `json:"memory_percent"`
	InstanceHours float64   `json:"instance_hours"`
}

type databaseJSON struct {
	ConnectionsMax int       `json:"connections_max"`
	MaxConnections int       `json:"max_connections"`
	CPU            rangeJSON `json:"cpu_percent"`
}

type activityJSON struct {
	At      int    `json:"at_s"`
	Service string `json:"service"`
	From    int    `json:"from"`
	To      int    `json:"to"`
	Policy  string `json:"policy"`
	Reason  string `json:"reason"`
}

type holdJSON struct {
	From    int          `json:"from_s"`
	To      int          `json:"to_s"`
	Service string       `json:"service"`
	Policy  string       `json:"policy"`
	Cause   policy.Cause `json:"cause"`
	Reason  string       `json:"reason"`
}

type incidentJSON struct {
	At      int              `json:"at_s"`
	Type    sim.IncidentType `json:"type"`
	Service string           `json:"service"`
	Tasks   int              `json:"tasks"`
}

func newVariantJSON(variant *run.Variant) variantJSON {
	config, result := &variant.Config, variant.Result
	output := variantJSON{
		Name: variant.Name, Seed: config.Seed, Start: config.Start.Format(time.RFC3339), Duration: toWholeSeconds(result.Duration),
		Services: map[string]serviceJSON{},
		Cluster:  clusterJSON{"fargate", rangeJSON(result.ClusterCPU), rangeJSON(result.ClusterMemory), result.InstanceHours},
		Database: databaseJSON{int(replaceNonFinite(result.Connections.Max)), config.Database.MaxConnections, rangeJSON(result.DatabaseCPU)},
		Cost:     result.Cost, MonthlyCost: variant.MonthlyCost, HasSLO: hasOwnSLO(variant.SLOs), MeetsSLO: variant.Verdict.Passed(), Held: variant.Verdict.Passed(),
		Failures: newFailuresJSON(variant.Variant, variant.Verdict),
		Runs:     newRunsJSON(&variant.Evidence), Stress: newStressTrialsJSON(stressTrials{variant.Variant, variant.Stresses}),
		guessesJSON: newGuessesJSON(variant.Sensitivity),
		Incidents: mapSlice(result.Incidents, func(i sim.Incident) incidentJSON {
			return incidentJSON{toWholeSeconds(i.At), i.Type, i.Service, i.Tasks}
		}),
		Findings:   mapSlice(variant.Findings, newFindingJSON),
		Observed:   mapSlice(variant.Observed, newObservationJSON),
		inputsJSON: newInputsJSON(variant.Variant),
	}
	if config.Cluster != nil {
		output.Cluster.LaunchType = "ec2"
	}
	for serviceConfig, service := range iterateServices(variant) {
		output.Services[service.Name] = newServiceJSON(serviceConfig, service)
		for _, decision := range service.Activities {
			output.Activities = append(output.Activities, activityJSON{decision.At, service.Name, decision.From, decision.To, decision.Policy, decision.Reason})
		}
		for _, hold := range service.Holds {
			output.Holds = append(output.Holds, holdJSON{hold.From, min(hold.To, output.Duration), service.Name, hold.Policy, hold.Cause, hold.Reason})
		}
	}
	slices.SortStableFunc(output.Activities, func(a, b activityJSON) int { return cmp.Compare(a.At, b.At) })
	slices.SortStableFunc(output.Holds, func(a, b holdJSON) int { return cmp.Compare(a.From, b.From) })
	return output
}

func newServiceJSON(serviceConfig *sim.Service, service *sim.ServiceResult) serviceJSON {
	output := serviceJSON{
		Requests: service.Requests, OK: service.OK, Unfinished: service.Unfinished, Retries: service.Retries,
		JobsInterrupted: service.CountInterruptedJobs(), Interruptions: mapSlice(service.Interruptions, newInterruptionJSON),
		Errors: map[string]int64{}, ErrorRate: service.ErrorRate(),
		Latency: newLatencyJSON(service.Latency), Endpoints: map[string]endpointJSON{},
		CPU: rangeJSON(service.CPU), Memory: rangeJSON(service.Memory), Tasks: rangeJSON(service.Tasks),
		TaskHours: service.TaskHours, Cost: service.Cost,
	}
	for cause, count := range service.Errors {
		output.Errors[sim.Cause(cause).String()] = count
	}
	for _, endpoint := range service.Endpoints {
		output.Endpoints[endpoint.Name] = endpointJSON{endpoint.Requests, newLatencyJSON(endpoint.Latency), endpoint.ConnectionSeconds}
	}
	if serviceConfig.Kind == sim.Worker {
		output.Queue = &queueJSON{}
		for i := range service.Minutes {
			output.Queue.Depth = max(output.Queue.Depth, service.Minutes[i].Backlog)
			output.Queue.Age = max(output.Queue.Age, service.Minutes[i].OldestJob.Seconds())
		}
	}
	if worst := service.SLO; serviceConfig.SLO != nil {
		output.SLO = &sloJSON{worst.MinutesOutside == 0, toWholeSeconds(serviceConfig.SLO.Window), worst.ErrorRate,
			toMilliseconds(worst.P50), toMilliseconds(worst.P95), toMilliseconds(worst.P99),
			worst.MinutesOutside, toWholeSeconds(worst.FirstMiss)}
	}
	return output
}
