package findings

import (
	"slices"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/scenarios"
)

// FormatRunTime formats a time in a variant's run: as a clock time if the scenario has a
// start, and otherwise as the offset from the start of the run.
func FormatRunTime(variant *scenarios.Variant, offset time.Duration) string {
	var start time.Time
	if variant.HasStart {
		start = variant.Config.Start
	}
	return format.RunTime(start, variant.Config.Duration, offset)
}

func (s service) formatTime(offset time.Duration) string { return FormatRunTime(s.variant, offset) }

func formatPercent(percent float64) string { return format.Rounded(percent) + "%" }

func formatMinutes(count int) string { return format.Duration(time.Duration(count) * time.Minute) }

func formatSeconds[N int | float64](seconds N) string { return format.Duration(toDuration(seconds)) }

func formatTasks(count int) string { return format.Plural(count, "task") }

// formatTimes returns "once", "twice" or "N times".
func formatTimes(count int) string {
	switch count {
	case 1:
		return "once"
	case 2:
		return "twice"
	}
	return format.Plural(count, "time")
}

// joinSentences joins the sentences that are not empty.
func joinSentences(sentences ...string) string {
	return strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ")
}
