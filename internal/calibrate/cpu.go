package calibrate

import (
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	minSampleCount    = 10   // data points: 8 degrees of freedom, at which Student's t (2.3) is near its limit (2.0)
	maxRelativeMargin = 0.10 // the highest accepted half-width of the slope's 95% interval, as a share of the slope
	minLoadVariation  = 0.05 // the lowest accepted coefficient of variation of the load per task
	saturationRatio   = 0.9  // the share of a task's maximum CPU above which utilization is no longer linear in the load

	// cpuMetricLag is the delay of ECS's CPU data points relative to the requests.
	cpuMetricLag = 20 * time.Second
)

// Fit is the linear regression of a task's CPU utilization on its requests per second.
type Fit struct {
	CPUPerRequest  time.Duration // the slope: CPU time of one request
	IdlePercent    float64       // the intercept: percent of a task
	RelativeMargin float64       // half the 95% interval of CPUPerRequest, as a share of it
	R2             float64
	SampleCount    int // data points
	SkippedCount   int // data points during a change in task count, at saturation, or outliers
}

func (f Fit) String() string {
	return fmt.Sprintf("%.3g ms of CPU a request (±%.1f%%) and %.1f%% idle; R² %.2f over %d data points, %d left out",
		f.CPUPerRequest.Seconds()*1000, 100*f.RelativeMargin, f.IdlePercent, f.R2, f.SampleCount, f.SkippedCount)
}

// FitCPU regresses CPU utilization on requests per second per task, for tasks with vcpus vCPUs and
// workers processes. The error explains why the metrics do not determine a fit.
func FitCPU(traffic *Traffic, cpu, tasks *Metric, vcpus float64, workers int) (Fit, error) {
	// A Ruby process uses one core at most. If CPU exceeds that by 10%, workers is wrong and is ignored.
	ceiling := 100 * min(1, float64(workers)/vcpus)
	if slices.ContainsFunc(cpu.Points, func(p Point) bool { return p.Value > 1.1*ceiling }) {
		ceiling = 100
	}
	var best regression
	for _, lag := range []time.Duration{0, cpuMetricLag} {
		if l := collectSamples(traffic, cpu, tasks, lag, saturationRatio*ceiling).fitWithoutOutliers(); lag == 0 || l.r2 > best.r2 {
			best = l
		}
	}
	n := len(best.x)
	if n < minSampleCount {
		return Fit{}, fmt.Errorf(
			"requests, CPU and task count share only %d data points with a constant task count and unsaturated CPU, and %d are needed; export the same hours of all three",
			n, minSampleCount)
	}
	mean, deviation := stat.MeanStdDev(best.x, nil)
	t := distuv.StudentsT{Sigma: 1, Nu: float64(n - 2)}.Quantile(0.975)
	// The slope's standard error is residualStdDev / (deviation × sqrt(n-1)).
	margin := t * best.residualStdDev / (deviation * math.Sqrt(float64(n-1))) / best.slope
	loadRange := fmt.Sprintf("each task had %.3g to %.3g requests a second", slices.Min(best.x), slices.Max(best.x))
	switch {
	case deviation <= minLoadVariation*mean:
		return Fit{}, fmt.Errorf(
			"the traffic is too flat to separate a request's CPU from idle CPU: %s; export a day with quiet and busy hours",
			loadRange)
	case !(best.slope > 0):
		return Fit{}, fmt.Errorf("CPU does not rise with the requests (%s); check that both are this service's", loadRange)
	case margin > maxRelativeMargin:
		return Fit{}, fmt.Errorf(
			"the traffic is too flat for the noise in the CPU: %s, which determines the cost only to ±%.0f%%; export a day with quiet and busy hours",
			loadRange, 100*margin)
	}
	if best.intercept < 0 { // idle CPU cannot be negative, so fit through the origin
		best.intercept, best.slope = stat.LinearRegression(best.x, best.y, nil, true)
	}
	return Fit{CPUPerRequest: time.Duration(best.slope / 100 * vcpus * float64(time.Second)), IdlePercent: best.intercept,
		RelativeMargin: margin, R2: best.r2, SampleCount: n, SkippedCount: len(cpu.Points) - n}, nil
}

// regression is a least-squares fit of CPU percent (y) to requests per second per task (x).
type regression struct {
	x, y                                 []float64
	intercept, slope, r2, residualStdDev float64
}

// collectSamples returns the periods with CPU under limit percent. It excludes those adjacent to a
// change in task count, because booting and draining tasks are in the CPU average but serve no
// requests.
func collectSamples(traffic *Traffic, cpu, tasks *Metric, lag time.Duration, limit float64) (l regression) {
	period := max(cpu.Period, traffic.Period, tasks.Period)
	var next time.Time
	for _, p := range cpu.Points {
		if p.At.Before(next) {
			continue
		}
		next = p.At.Add(period)
		percent, _ := cpu.ComputeMean(p.At, next)
		rate, isCovered := traffic.computeMeanRate(p.At.Add(-lag), next.Add(-lag))
		count, hasCount := tasks.ComputeMean(p.At, next)
		before, _ := tasks.ComputeMean(p.At.Add(-time.Minute), next)
		after, _ := tasks.ComputeMean(p.At, next.Add(time.Minute))
		// A change of up to 1% is tolerated, because it biases the load per task by at most 1%.
		isSteady := math.Abs(before-count) <= 0.01*count && math.Abs(after-count) <= 0.01*count
		if isCovered && hasCount && count > 0 && isSteady && percent < limit {
			l.x = append(l.x, rate/count)
			l.y = append(l.y, percent)
		}
	}
	return l
}

func (l regression) fitLeastSquares() regression {
	if len(l.x) < minSampleCount {
		return l
	}
	l.intercept, l.slope = stat.LinearRegression(l.x, l.y, nil, false)
	l.r2 = stat.RSquared(l.x, l.y, nil, l.intercept, l.slope)
	l.residualStdDev = math.Sqrt(max(0, 1-l.r2) * stat.Variance(l.y, nil) * float64(len(l.x)-1) / float64(len(l.x)-2))
	return l
}

// fitWithoutOutliers refits twice without the points, such as a deploy's, whose residual exceeds 6
// times the median absolute residual. For normal noise that is 6 × 0.674 = 4 standard deviations.
func (l regression) fitWithoutOutliers() regression {
	for range 2 {
		l = l.fitLeastSquares()
		if !(l.residualStdDev > 1e-6) {
			return l
		}
		residuals := make([]float64, len(l.x))
		for i := range residuals {
			residuals[i] = math.Abs(l.y[i] - l.intercept - l.slope*l.x[i])
		}
		limit := 6 * stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(residuals)), nil)
		var kept regression
		for i := range residuals {
			if residuals[i] <= limit {
				kept.x = append(kept.x, l.x[i])
				kept.y = append(kept.y, l.y[i])
			}
		}
		l = kept
	}
	return l.fitLeastSquares()
}
