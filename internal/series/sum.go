package series

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// sumMetric selects one metric, and adds up its series, which split the traffic by label.
func sumMetric(path string, candidates []*rawSeries, column string, notes *noteList) (_ *rawSeries, err error) {
	if column != "" {
		if candidates, err = findSeries(path, candidates, column); err != nil {
			return nil, err
		}
	}
	var metrics []*rawSeries
	partsByMetric := map[string][]*rawSeries{}
	for _, t := range candidates {
		// A histogram's buckets overlap, and the last one holds every request.
		if len(t.points) == 0 || cmp.Or(t.labels["le"], "+Inf") != "+Inf" {
			continue
		}
		if partsByMetric[t.id] == nil {
			metrics = append(metrics, &rawSeries{name: t.id, id: t.id, role: t.role})
		}
		partsByMetric[t.id] = append(partsByMetric[t.id], t)
	}
	if column == "" || len(metrics) != 1 {
		selected, err := selectTraffic(path, metrics, "")
		if err != nil {
			return nil, err
		}
		metrics[0] = selected
	}
	return sumSeries(metrics[0].id, partsByMetric[metrics[0].id], notes)
}

// sumSeries adds up parts by time. Collectors may sample each part at another
// offset, so times are aligned to the modal spacing of the densest part.
func sumSeries(name string, parts []*rawSeries, notes *noteList) (*rawSeries, error) {
	total := *parts[0]
	total.name, total.points, total.blanks = name, nil, nil
	origin, step := maxInstant, time.Duration(0)
	for _, part := range parts {
		if part.unit != total.unit {
			total.unit = ""
		}
		origin = min(origin, part.getStart())
		if spacing, _ := computeModalSpacing(part.points); spacing > 0 && (step == 0 || spacing < step) {
			step = spacing
		}
	}
	sums := map[instant]float64{}
	for _, part := range parts {
		// Rows must stay in distinct steps, or a rate would be added to itself.
		isAligned := len(parts) > 1 && step > 0 && findOffGridPoint(part.points, step) < 0
		for _, p := range part.points {
			if p.value < 0 {
				return nil, newNegativeValueError(part, p)
			}
			if first := part.points[0].at; isAligned {
				p.at = origin + (first - origin + step/maxJitterDivisor).Truncate(step) + (p.at - first).Round(step)
			}
			sums[p.at] += p.value
		}
	}
	for _, at := range slices.Sorted(maps.Keys(sums)) {
		total.points = append(total.points, point{at: at, value: sums[at]})
	}
	if len(parts) > 1 {
		notes.addf("added up %d series", len(parts))
	}
	return &total, nil
}
