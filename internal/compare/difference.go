package compare

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ecssim/ecssim/internal/evaluate"
)

// Doubt is the reason that a difference is neither Better nor Worse. The values appear in JSON.
type Doubt string

// The doubts. TooSmall goes with the verdict Same, and the others with Inconclusive.
const (
	TooSmall       Doubt = "too_small"  // the interval excludes zero, but is within the metric's margin
	NotSignificant Doubt = "chance"     // it is not significant after correcting for the number of metrics
	TooNoisy       Doubt = "too_noisy"  // the interval has both negligible and other values
	MoreErrors     Doubt = "fails_more" // latency fell while more requests failed
)

// Difference compares one metric of a variant with the baseline's.
type Difference struct {
	Service         string // "" for the whole scenario
	Metric          Metric
	Baseline, Value float64 // means over the seeds
	Low, High       float64 // the 95% confidence interval of Value minus Baseline
	Verdict         evaluate.Order
	Doubt           Doubt

	pValue      float64 // two-sided; 1 if the t interval includes zero
	isSeparated bool    // every run on one side is over twice every run on the other
}

const (
	// significanceLevel is the fraction of comparisons between equal variants that may get a verdict of Better or Worse.
	significanceLevel = 0.01

	// negligibleErrorRate is a tenth of the 1% tail, so too low to move a p99. A larger
	// rise invalidates a gain in latency, even if the rise is not significant.
	negligibleErrorRate = 0.001

	// minSeparationRuns is the run count n from which equal variants are separated in
	// under 3% of comparisons: 2 / C(2n, n) = 2.9%.
	minSeparationRuns = 4

	// relativeBinWidth is the mean width of a latency histogram's bins, as a fraction of their value.
	relativeBinWidth = 0.011
)

// pairedTest is Student's paired t test for a fixed number of runs.
type pairedTest struct {
	distribution  distuv.StudentsT
	criticalValue float64 // for a two-sided 95% interval
}

func newPairedTest(runCount int) pairedTest {
	distribution := distuv.StudentsT{Sigma: 1, Nu: float64(runCount - 1)}
	return pairedTest{distribution, distribution.Quantile(0.975)}
}

// compareSamples compares a variant's runs with the baseline's, for the whole
// scenario and for each service that both have.
func (t pairedTest) compareSamples(baseline, variant []sample) []Difference {
	var differences []Difference
	before, after := make([]float64, len(baseline)), make([]float64, len(baseline))
	for variantIndex, current := range variant[0].scopes {
		baselineIndex := slices.IndexFunc(baseline[0].scopes, func(other scope) bool { return other.service == current.service })
		if baselineIndex < 0 {
			continue
		}
		for metric := range metricCount {
			if metric == MonthlyCost && current.service != "" {
				continue
			}
			isBinned := false
			for run := range baseline {
				baselineScope, variantScope := &baseline[run].scopes[baselineIndex], &variant[run].scopes[variantIndex]
				before[run], after[run] = baselineScope.Values[metric], variantScope.Values[metric]
				isBinned = isBinned || metric.IsLatency() && baselineScope.meanLatency != variantScope.meanLatency
			}
			difference := t.computeInterval(before, after, isBinned)
			difference.Service, difference.Metric = current.service, metric
			differences = append(differences, difference)
		}
	}
	assignVerdicts(differences)
	return differences
}

// computeInterval returns the paired t interval. If the values are midpoints of
// histogram bins, it includes their quantization error, which repeated runs do not
// reveal when they all fall in the same bin.
func (t pairedTest) computeInterval(before, after []float64, isBinned bool) Difference {
	changes := make([]float64, len(before))
	for i := range changes {
		changes[i] = after[i] - before[i]
	}
	runCount := float64(len(changes))
	mean, variance := stat.MeanVariance(changes, nil)
	var independentVariance, systematicVariance float64 // of quantization: for each run, and shared by all
	if isBinned {
		for _, values := range [][]float64{before, after} {
			center, deviation := stat.MeanStdDev(values, nil)
			width := relativeBinWidth * center
			if uniformVariance := width * width / 12; deviation < width/2 {
				systematicVariance += uniformVariance
			} else {
				independentVariance += uniformVariance
			}
		}
	}
	standardError := math.Sqrt(max(variance, independentVariance) / runCount)
	halfWidth := math.Hypot(t.criticalValue*standardError, distuv.UnitNormal.Quantile(0.975)*math.Sqrt(systematicVariance))
	difference := Difference{Baseline: stat.Mean(before, nil), Value: stat.Mean(after, nil), Low: mean - halfWidth, High: mean + halfWidth, pValue: 1}
	difference.isSeparated = slices.Min(before) > 2*slices.Max(after) || slices.Min(after) > 2*slices.Max(before)
	if difference.excludesZero() {
		difference.pValue = 2 * t.distribution.Survival(min(t.criticalValue*math.Abs(mean)/halfWidth, 1e9))
	} else if difference.isSeparated && runCount >= minSeparationRuns {
		// One outlier widens a t interval past zero, although every change has the same sign. With 97.5%
		// confidence this fraction of all seeds changes by at least the smallest observed change, which bounds the mean.
		fraction := math.Pow(0.025, 1/runCount)
		if mean > 0 {
			difference.Low = fraction * slices.Min(changes)
		} else {
			difference.High = fraction * slices.Max(changes)
		}
	}
	return difference
}

func (d *Difference) excludesZero() bool { return d.Low > 0 || d.High < 0 }

// isNegligible reports whether a change, in the metric's unit, is within its margin.
func (d *Difference) isNegligible(change float64) bool {
	return math.Abs(change) <= d.Metric.getMargin()*max(d.Value, d.Baseline)
}

func (d *Difference) exceedsMargin() bool { return !d.isNegligible(d.Value - d.Baseline) }

// getLargestChange returns the magnitude of the interval's end that is further from zero.
func (d *Difference) getLargestChange() float64 { return max(-d.Low, d.High) }

// isNoticeable reports whether a change is large enough to rank variants by:
// 10% and 10 ms of latency, 1 request in 100,000, 1% of cost, or 1 of any other unit.
func (d *Difference) isNoticeable(change float64) bool {
	change, magnitude := math.Abs(change), max(d.Value, d.Baseline)
	switch {
	case d.Metric.IsLatency():
		return change >= 0.1*magnitude && change >= 10
	case d.Metric == ErrorRate:
		return change >= 1e-5
	case d.Metric.isCost():
		return change >= 0.01*magnitude
	}
	return change >= 1
}

// IsDecided reports whether the verdict is Better or Worse.
func (d *Difference) IsDecided() bool {
	return d.Verdict == evaluate.Better || d.Verdict == evaluate.Worse
}

// canDecideRanking reports whether the difference is both decided and noticeable.
func (d *Difference) canDecideRanking() bool {
	return d.IsDecided() && d.isNoticeable(d.Value-d.Baseline)
}

// assignVerdicts follows the 95% intervals, but only if some metric is significant
// after a Bonferroni correction: of 8 intervals around no difference, one excludes
// zero with probability 1 - 0.95^8 = 34%. A significant cost counts only for
// itself, because a price changes nothing else.
func assignVerdicts(differences []Difference) {
	var testCount float64 // a metric that is equal in every run cannot give a false positive
	for _, difference := range differences {
		if difference.Low != 0 || difference.High != 0 {
			testCount++
		}
	}
	isSignificant := func(difference Difference) bool {
		// Errors come in bursts, which leaves a t test with little power even if they disappear entirely.
		return difference.excludesZero() && difference.exceedsMargin() && (difference.pValue*testCount < significanceLevel || difference.isSeparated)
	}
	variantsDiffer := slices.ContainsFunc(differences, func(difference Difference) bool { return !difference.Metric.isCost() && isSignificant(difference) })
	hasMoreErrors := false
	for i := range differences {
		difference := &differences[i]
		difference.Verdict = evaluate.Inconclusive
		switch {
		case difference.isNegligible(difference.getLargestChange()):
			difference.Verdict = evaluate.Same
			if difference.excludesZero() {
				difference.Doubt = TooSmall
			}
		case !difference.excludesZero() || !difference.exceedsMargin():
			difference.Doubt = TooNoisy
		case !variantsDiffer && !isSignificant(*difference):
			difference.Doubt = NotSignificant
		case difference.Low > 0:
			difference.Verdict = evaluate.Worse
		case difference.Metric.IsLatency() && hasMoreErrors:
			difference.Doubt = MoreErrors
		default:
			difference.Verdict = evaluate.Better
		}
		if difference.Metric == ErrorRate { // it is the first metric of each scope
			hasMoreErrors = difference.Verdict == evaluate.Worse || difference.Value > 2*difference.Baseline+negligibleErrorRate
		}
	}
}

// ComputeMeanInterval returns the 95% t interval of one of the variant's Means, not below zero. It includes
// the variation that all variants share, so it can be wider than that of a paired [Difference].
func (v *Variant) ComputeMeanInterval(metric Metric) (low, high float64) {
	values := make([]float64, len(v.samples))
	for i, sample := range v.samples {
		values[i] = sample.scopes[0].Values[metric]
	}
	mean, deviation := stat.MeanStdDev(values, nil)
	halfWidth := newPairedTest(len(values)).criticalValue * stat.StdErr(deviation, float64(len(values)))
	return max(0, mean-halfWidth), mean + halfWidth
}
