package metrics

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/format"
)

// DefaultLag returns the time from the start of a bucket of the given length until
// alarms see it.
func (n Name) DefaultLag(resolution time.Duration) time.Duration {
	if resolution < time.Minute {
		return resolution + highResolutionDelay
	}
	return n.GetInfo().Lag
}

// Format formats a value of the metric with its unit, such as "81.7%" or "0.25 s".
func (n Name) Format(v float64) string {
	unit := n.GetInfo().Unit
	if unit == "s" {
		unit = " s"
	}
	return FormatNumber(v) + unit
}

// FormatNumber formats v with two decimals at most, or with three significant
// digits when it is below 1.
func FormatNumber(v float64) string {
	if math.Abs(v) < 1 {
		v = format.RoundSignificant(v, 3)
	} else {
		v = math.Round(v*100) / 100
	}
	return strconv.FormatFloat(v, 'f', -1, 64)
}

// ListSpellings returns the common spellings of every metric, for help and suggestions.
func ListSpellings() []string {
	var all []string
	for _, info := range definitions {
		all = append(all, string(info.Name))
		if info.HasPercentiles {
			for _, statistic := range []string{"mean", "p50", "p90", "p95", "p99"} {
				all = append(all, string(info.Name)+"_"+statistic)
			}
		}
	}
	return all
}

// ParseName reads a metric as users write it, in any letter case: "cpu",
// "latency_mean", "latency_p99.9". The statistic is empty unless s names one.
func ParseName(s string) (Name, Statistic, error) {
	lower := strings.ToLower(strings.TrimSpace(s))
	if name := Name(lower); name.GetInfo().Name != "" {
		return name, "", nil
	}
	for _, info := range definitions {
		if suffix, ok := strings.CutPrefix(lower, string(info.Name)+"_"); ok && info.HasPercentiles {
			if statistic, err := ParseStatistic(suffix); err == nil {
				return info.Name, statistic, nil
			}
		}
	}
	return "", "", fmt.Errorf("unknown metric %q: use one of %s", s, strings.Join(ListSpellings(), ", "))
}
