package metrics

import (
	"fmt"
	"strconv"
	"strings"
)

// Statistic reduces the buckets of one period to a number. Besides the
// constants it may be a percentile of latency, such as "p95" or "p99.9".
//
// Every statistic uses the buckets that the period has and ignores gaps. A
// period with no bucket has no value, which is not the same as zero.
type Statistic string

// The statistics other than percentiles.
const (
	Average     Statistic = "average"
	Sum         Statistic = "sum"
	Minimum     Statistic = "minimum"
	Maximum     Statistic = "maximum"
	SampleCount Statistic = "sample_count"
)

// ParseStatistic reads a statistic in CloudWatch's spelling or a scenario's, in any
// letter case. It also accepts mean, avg, min and max.
func ParseStatistic(s string) (Statistic, error) {
	statistic := Statistic(strings.ToLower(strings.TrimSpace(s)))
	switch statistic {
	case Average, "mean", "avg":
		return Average, nil
	case Minimum, "min":
		return Minimum, nil
	case Maximum, "max":
		return Maximum, nil
	case SampleCount, "samplecount":
		return SampleCount, nil
	case Sum:
		return Sum, nil
	}
	if _, ok := statistic.ParseQuantile(); ok {
		return statistic, nil
	}
	return "", fmt.Errorf("unknown statistic %q: use average, sum, minimum, maximum, sample_count or a percentile such as p95", s)
}

// ParseQuantile returns 0.95 for "p95", and false for anything but a percentile.
func (s Statistic) ParseQuantile() (float64, bool) {
	digits, ok := strings.CutPrefix(string(s), "p")
	if !ok {
		return 0, false
	}
	percent, err := strconv.ParseFloat(digits, 64)
	return percent / 100, err == nil && percent >= 0 && percent <= 100
}

// Comparison specifies which side of its threshold breaches an alarm.
type Comparison string

// The comparisons.
const (
	GreaterThan    Comparison = ">"
	GreaterOrEqual Comparison = ">="
	LessThan       Comparison = "<"
	LessOrEqual    Comparison = "<="
)

// ParseComparison reads a symbol such as ">=", or CloudWatch's name for it
// such as "GreaterThanOrEqualToThreshold".
func ParseComparison(s string) (Comparison, error) {
	switch strings.TrimSuffix(normalizeSpelling(s), "threshold") {
	case ">", "greaterthan":
		return GreaterThan, nil
	case ">=", "greaterthanorequalto", "greaterthanorequal":
		return GreaterOrEqual, nil
	case "<", "lessthan":
		return LessThan, nil
	case "<=", "lessthanorequalto", "lessthanorequal":
		return LessOrEqual, nil
	}
	return "", fmt.Errorf(`unknown comparison %q: use ">", ">=", "<" or "<="`, s)
}

// IsSatisfied reports whether the comparison of value with threshold is true.
func (c Comparison) IsSatisfied(value, threshold float64) bool {
	if value == threshold {
		return c == GreaterOrEqual || c == LessOrEqual
	}
	return (value > threshold) == c.IsUpward()
}

// IsUpward reports whether high values breach.
func (c Comparison) IsUpward() bool { return c == GreaterThan || c == GreaterOrEqual }

// Negate returns the logical negation of c.
func (c Comparison) Negate() Comparison {
	switch c {
	case GreaterThan:
		return LessOrEqual
	case GreaterOrEqual:
		return LessThan
	case LessThan:
		return GreaterOrEqual
	}
	return GreaterThan
}

// Treatment specifies how an alarm evaluates periods without data. Empty is Missing.
type Treatment string

// The treatments, as CloudWatch's TreatMissingData.
const (
	Missing      Treatment = "missing"
	Ignore       Treatment = "ignore"
	Breaching    Treatment = "breaching"
	NotBreaching Treatment = "not_breaching"
)

// ParseTreatment reads a treatment in CloudWatch's spelling or a scenario's.
func ParseTreatment(s string) (Treatment, error) {
	for _, t := range []Treatment{Missing, Ignore, Breaching, NotBreaching} {
		if normalizeSpelling(s) == normalizeSpelling(string(t)) {
			return t, nil
		}
	}
	return "", fmt.Errorf("unknown treatment of missing data %q: use missing, ignore, breaching or not_breaching", s)
}

// normalizeSpelling maps "notBreaching" and "not_breaching" to the same string.
func normalizeSpelling(s string) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimSpace(s), "_", ""))
}
