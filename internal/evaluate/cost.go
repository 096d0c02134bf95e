package evaluate

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/ecssim/ecssim/sim"
)

// HoursPerMonth is the month that AWS quotes prices for: 365 x 24 / 12.
const HoursPerMonth = 730

// ComputeMonthlyCost extrapolates the cost of a run to a month, in US dollars. A
// run shorter than a day is assumed to occur once a day, and the rest of the day
// to cost the rate of the run's cheapest minute. A higher minimum task count or a
// larger task is therefore charged for the whole month.
func ComputeMonthlyCost(config *sim.Config, result *sim.Result) float64 {
	minHourlyCost := math.Inf(1)
	for i, minute := range result.Minutes {
		var hourlyCosts []float64
		if config.Cluster != nil {
			hourlyCosts = append(hourlyCosts, minute.Instances*config.Cluster.InstancePrice)
		}
		for _, service := range result.Services {
			hourlyCosts = append(hourlyCosts, service.Minutes[i].Cost*3600/float64(service.Minutes[i].Seconds))
		}
		slices.Sort(hourlyCosts) // the rounding of the sum must not depend on the order of services
		minHourlyCost = min(minHourlyCost, floats.Sum(hourlyCosts))
	}
	return ExtrapolateMonthlyCost(result.Cost, minHourlyCost, result.Duration)
}

// ExtrapolateMonthlyCost applies the rule of [ComputeMonthlyCost] to a run's cost and its lowest hourly cost.
func ExtrapolateMonthlyCost(runCost, minHourlyCost float64, duration time.Duration) float64 {
	periodHours := max(24, duration.Hours())
	return (runCost + minHourlyCost*(periodHours-duration.Hours())) * HoursPerMonth / periodHours
}
