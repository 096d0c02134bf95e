package series

import (
	"cmp"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/format"
)

const day = 24 * time.Hour

// instant is the duration since the Unix epoch or, in a file of elapsed times, since the file's zero.
type instant = time.Duration

// maxInstant is the end of 2100. The sum of two instants below it fits an int64.
const maxInstant = (131*365 + 32) * day

func toInstant(t time.Time) (instant, bool) {
	return instant(t.UnixNano()), t.Unix() >= 0 && t.Unix() < int64(maxInstant/time.Second)
}

// timeline maps a file's instants to times.
type timeline struct {
	isElapsed  bool
	zone       *time.Location // in which times are shown
	assumption string         // a note for the summary, if parsing the times required an assumption
}

// inferZone sets the zone to selected or, if that is nil, to the zone of the file's first time.
func (l *timeline) inferZone(t time.Time, hasZone bool, selected *time.Location) {
	if l.zone != nil {
		return
	}
	l.zone = cmp.Or(selected, t.Location())
	if selected == nil && !hasZone {
		l.assumption = "times state no zone, taken as UTC"
	}
}

func (l timeline) toTime(at instant) time.Time {
	if l.zone == nil {
		return time.Unix(0, int64(at)).UTC()
	}
	return time.Unix(0, int64(at)).In(l.zone)
}

// formatInstant formats at for a message or a summary.
func (l timeline) formatInstant(at instant) string {
	if l.isElapsed {
		return format.ShortDuration(at)
	}
	return strings.TrimSuffix(l.toTime(at).Format(time.DateTime), ":00")
}
