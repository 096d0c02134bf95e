package plots

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/format"
)

const day = 24 * time.Hour

// Format formats an offset on a time axis: "11:45", "Jan 5 11:45" in a run of more
// than a day, or "1h05m" when the axis has no Start.
func (a Axis) Format(at time.Duration) string {
	return format.RunTime(a.Start, a.Duration, at)
}

// getCaption returns the text below the axis.
func (a Axis) getCaption() string {
	switch {
	case a.Duration == 0:
		return a.Label
	case a.Start.IsZero():
		return "time since the start"
	}
	return a.Start.Format("time, from Mon 2 Jan 2006 15:04 (UTC-07:00)")
}

// scale maps values onto an axis that runs from 0 to 1.
type scale struct {
	min, max float64
	log      bool
	shift    float64 // added to every position
	ticks    []Mark  // in data coordinates
}

func (s scale) getPosition(v float64) float64 {
	if s.log {
		return math.Log(max(v, s.min)/s.min) / math.Log(s.max/s.min)
	}
	return (v-s.min)/(s.max-s.min) + s.shift
}

// newTimeScale returns a scale with at most maxCount intervals between ticks at round clock times.
func newTimeScale(a Axis, maxCount int) scale {
	const s, m, h = time.Second, time.Minute, time.Hour
	step := a.Duration
	for _, step = range []time.Duration{s, 5 * s, 10 * s, 30 * s, m, 2 * m, 5 * m, 10 * m, 15 * m, 30 * m,
		h, 2 * h, 3 * h, 6 * h, 12 * h, day, 2 * day, 7 * day, 14 * day, 28 * day, 91 * day} {
		if a.Duration <= step*time.Duration(maxCount) && (step >= m || a.Duration < 3*m) {
			break
		}
	}
	var first time.Duration
	if !a.Start.IsZero() {
		hour, minute, second := a.Start.Clock()
		alignment := min(step, day)
		first = (alignment - (time.Duration(hour)*h+time.Duration(minute)*m+time.Duration(second)*s)%alignment) % alignment
	}
	axis := scale{max: a.Duration.Seconds()}
	for at := first; at <= a.Duration; at += step {
		label := a.Format(at)
		if step >= day && !a.Start.IsZero() {
			label = a.Start.Add(at + 2*h).Format("Jan 2") // 2 h covers a daylight-saving shift
		}
		axis.ticks = append(axis.ticks, Mark{at.Seconds(), label})
	}
	return axis
}

// newLinearScale covers low to high with ticks 1, 2 or 5 times a power of ten apart,
// with 10% of headroom so that no line touches the top.
func newLinearScale(low, high float64, isInteger bool, maxCount int) scale {
	if high <= low {
		high = low + 1
	}
	step := math.Pow(10, math.Floor(math.Log10((high-low)/float64(maxCount))))
	for _, factor := range []float64{1, 2, 5, 10} {
		if (high-low)/(step*factor) <= float64(maxCount) {
			step *= factor
			break
		}
	}
	if isInteger {
		step = max(step, 1)
	}
	first := math.Floor(low / step)
	s := scale{min: first * step, max: high + 0.1*(high-low)}
	for i := range maxCount + 3 {
		if v := (first + float64(i)) * step; v <= s.max {
			s.ticks = append(s.ticks, Mark{v, formatTickLabel(v)})
		}
	}
	return s
}

// newLogScale covers low to high, both positive, with ticks on powers of ten, and
// between them when there are few.
func newLogScale(low, high float64) scale {
	first := math.Floor(math.Log10(low))
	s := scale{min: math.Pow(10, first), log: true}
	// 1.6 times is 0.2 decades of headroom; 12 times guarantees two ticks.
	s.max = max(1.6*high, 12*s.min)
	decades := math.Log10(s.max / s.min)
	for power := 0.0; power <= decades; power += math.Ceil(decades / 6) {
		v := math.Pow(10, first+power)
		s.ticks = append(s.ticks, Mark{v, formatTickLabel(v)})
		if decades < 2.5 && 3*v <= s.max {
			s.ticks = append(s.ticks, Mark{3 * v, formatTickLabel(3 * v)})
		}
	}
	return s
}

func formatTickLabel(v float64) string {
	unit := ""
	switch size := math.Abs(v); {
	case size >= 1e6:
		v, unit = v/1e6, "M"
	case size >= 1e3:
		v, unit = v/1e3, "k"
	}
	text := strconv.FormatFloat(v, 'f', 8, 64)
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".") + unit
}
