package series

import (
	"time"

	"github.com/ecssim/ecssim/internal/duration"
)

// window is the half-open interval [start, end) of a file to replay.
type window struct{ start, end instant }

// applyBounds returns the part of whole that options.From and options.To select.
func (whole window) applyBounds(path string, line timeline, options Options) (window, error) {
	w := whole
	var err error
	if options.From != "" {
		if w.start, err = whole.parseBound(path, "from", options.From, whole.start, line, options); err != nil {
			return w, err
		}
	}
	if options.To != "" {
		if w.end, err = whole.parseBound(path, "to", options.To, w.start+1, line, options); err != nil {
			return w, err
		}
	}
	switch {
	case w.start >= whole.end:
		return w, newInputError(path, 0, "from",
			"from = %s is past the end of the file, which runs from %s to %s; choose a time between them",
			quoteText(options.From), line.formatInstant(whole.start), line.formatInstant(whole.end))
	case w.end <= whole.start:
		return w, newInputError(path, 0, "to",
			"to = %s is before the start of the file, which runs from %s to %s; choose a time between them",
			quoteText(options.To), line.formatInstant(whole.start), line.formatInstant(whole.end))
	case w.end <= w.start:
		return w, newInputError(path, 0, "to", "to = %s is not after from = %s; choose a later time", quoteText(options.To), quoteText(options.From))
	}
	w = window{max(w.start, whole.start), min(w.end, whole.end)}
	if w.end-w.start > maxSpanDays*day {
		return w, newInputError(path, 0, "from",
			"the times run from %s to %s, more than the limit of %d days; correct any outlying time, or set from and to",
			line.formatInstant(w.start), line.formatInstant(w.end), maxSpanDays)
	}
	return w, nil
}

// parseBound parses the value of key, "from" or "to". An offset is relative to the file's start, and a
// clock time is its first occurrence at or after earliest.
func (whole window) parseBound(path, key, text string, earliest instant, line timeline, options Options) (instant, error) {
	text = normalizeCell(text)
	if offset, ok := duration.Parse(text); ok {
		return whole.start + offset.Round(time.Second), nil
	}
	zone := line.toTime(0).Location()
	s, _ := splitTimestamp(text)
	if s.hasClock && s.date == "" {
		t := combineDateAndClock(line.toTime(earliest), s.clock.Round(time.Second), zone)
		at, _ := toInstant(t)
		// Use the next day only if the file reaches it; a bound shortly before the file's start is on the same day.
		if next, _ := toInstant(t.AddDate(0, 0, 1)); at < earliest && (next < whole.end || key == "to" && next < whole.end+day/2) {
			at = next
		}
		return at, nil
	}
	t, _, err := parseTimestamp(text, options.DateOrder, zone)
	if err == errDateOrder || err == errZoneName {
		return 0, wrapTimeError(path, 0, text, err)
	}
	if key == "to" && !s.hasClock && text == normalizeCell(options.From) {
		t = t.AddDate(0, 0, 1) // the same date in from and to selects that whole day
	}
	at, ok := toInstant(t.Round(time.Second))
	if err != nil || !ok {
		return 0, newInputError(path, 0, key,
			"%s = %s is not a time; write \"2026-03-02\", \"2026-03-02 11:45\", \"11:45\" or an offset such as \"90m\"",
			key, quoteText(text))
	}
	if line.isElapsed {
		return 0, newInputError(path, 0, key, "the file has no dates, so %s = %s cannot be applied; write an offset such as \"90m\"", key, quoteText(text))
	}
	return at, nil
}
