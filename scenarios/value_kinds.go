package scenarios

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/metrics"
)

// valueKind is a value type with its valid range.
type valueKind struct {
	description string // for errors and the reference page
	schema      jsonObject
	parse       func(n *node) (any, error) // the error text follows "must be"
}

// jsonObject is part of a JSON Schema.
type jsonObject = map[string]any

func newTypeSchema(names ...string) jsonObject { return jsonObject{"type": names} }

// newSimpleKind returns a kind whose error text is its description.
func newSimpleKind[T any](description string, schema jsonObject, read func(raw any) (T, bool)) *valueKind {
	return &valueKind{description, schema, func(n *node) (any, error) {
		if v, ok := read(n.value); ok {
			return v, nil
		}
		return nil, errors.New(description)
	}}
}

// parseNumber reads a finite number, in quotes or not, which may end in suffix.
func parseNumber(raw any, suffix string) (float64, bool) {
	f := math.NaN()
	switch v := raw.(type) {
	case int64:
		f = float64(v)
	case float64:
		f = v
	case string:
		if parsed, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(v), suffix)), 64); err == nil {
			f = parsed
		}
	}
	return f, !math.IsNaN(f) && !math.IsInf(f, 0)
}

func hasPercent(raw any) bool {
	text, _ := raw.(string)
	return strings.HasSuffix(strings.TrimSpace(text), "%")
}

func integerKind(low, high int) *valueKind { return newIntegerKind("a whole number", low, high) }

func cpuUnitsKind(low int) *valueKind {
	return newIntegerKind("a whole number of CPU units", low, maxCPU)
}

var integerMiBKind = newIntegerKind("a whole number of MiB", 1, maxMemory)

func newIntegerKind(typeName string, low, high int) *valueKind {
	return newSimpleKind(fmt.Sprintf("%s from %d to %d", typeName, low, high),
		jsonObject{"type": "integer", "minimum": low, "maximum": high},
		func(raw any) (int, bool) { return parseInteger(raw, "", low, high) })
}

func integerPercentKind(low, high int) *valueKind {
	return newSimpleKind(fmt.Sprintf("a whole percentage from %d to %d", low, high),
		jsonObject{"type": []string{"integer", "string"}, "minimum": low, "maximum": high},
		func(raw any) (int, bool) { return parseInteger(raw, "%", low, high) })
}

func parseInteger(raw any, suffix string, low, high int) (int, bool) {
	f, ok := parseNumber(raw, suffix)
	return int(f), ok && f == math.Trunc(f) && f >= float64(low) && f <= float64(high)
}

func numberKind(low, high float64) *valueKind {
	return newSimpleKind("a number from "+format.Decimal(low)+" to "+format.Decimal(high),
		jsonObject{"type": "number", "minimum": low, "maximum": high},
		func(raw any) (float64, bool) {
			f, ok := parseNumber(raw, "")
			return f, ok && f >= low && f <= high
		})
}

// multiplierKind accepts a number from low to high, with an optional suffix x.
func multiplierKind(low, high float64) *valueKind {
	return newSimpleKind(numberKind(low, high).description+`, which may be written like "3x"`,
		jsonObject{"type": []string{"number", "string"}, "minimum": low, "maximum": high},
		func(raw any) (float64, bool) {
			if text, ok := raw.(string); ok {
				raw = strings.ToLower(text)
			}
			f, ok := parseNumber(raw, "x")
			return f, ok && f >= low && f <= high
		})
}

func newPercentKind(high float64) *valueKind {
	return newSimpleKind("a percentage from 0 to "+format.Decimal(high),
		jsonObject{"type": []string{"number", "string"}, "minimum": 0, "maximum": high},
		func(raw any) (float64, bool) {
			f, ok := parseNumber(raw, "%")
			return f, ok && f >= 0 && f <= high
		})
}

var (
	percentKind = newPercentKind(100)

	shareKind = newSimpleKind(`a share from 0 to 1, or a percentage such as "0.1%"`,
		jsonObject{"type": []string{"number", "string"}, "minimum": 0, "maximum": 1},
		func(raw any) (float64, bool) {
			f, ok := parseNumber(raw, "%")
			if hasPercent(raw) {
				f /= 100
			}
			return f, ok && f >= 0 && f <= 1
		})

	seedKind = newSimpleKind("a whole number from 0", jsonObject{"type": "integer", "minimum": 0},
		func(raw any) (uint64, bool) {
			n, err := strconv.ParseUint(fmt.Sprint(raw), 10, 64)
			return n, err == nil
		})

	booleanKind = newSimpleKind("true or false", jsonObject{"type": "boolean"}, func(raw any) (bool, bool) {
		word := normalizeKey(fmt.Sprint(raw))
		return word == "true", word == "true" || word == "false"
	})

	textKind     = newSimpleKind("text", jsonObject{"type": "string"}, parseText)
	filePathKind = newSimpleKind("a path, relative to the scenario file", jsonObject{"type": "string"}, parseText)

	rateKind = newSimpleKind(`a rate from 0 to `+format.Decimal(maxRate)+` a second, such as 100 or "6000/min"`,
		jsonObject{"type": []string{"number", "string"}, "minimum": 0, "maximum": maxRate}, parseRate)
)

func parseText(raw any) (string, bool) {
	if n, ok := raw.(int64); ok {
		return strconv.FormatInt(n, 10), true
	}
	s, _ := raw.(string)
	return s, s != ""
}

// parseRate returns requests per second.
func parseRate(raw any) (float64, bool) {
	seconds := 1.0
	if s, ok := raw.(string); ok {
		if count, unit, ok := strings.Cut(s, "/"); ok {
			raw, seconds = count, secondsPerUnit[normalizeKey(unit)]
		}
	}
	f, ok := parseNumber(raw, "")
	return f / seconds, ok && seconds > 0 && f >= 0 && f/seconds <= maxRate
}

var secondsPerUnit = map[string]float64{"s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60,
	"h": 3600, "hour": 3600, "d": 86400, "day": 86400}

// enumKind accepts one of words, after normalizeKey.
func enumKind(words ...string) *valueKind {
	return newParsedEnumKind(words, func(s string) (string, error) {
		if i := slices.IndexFunc(words, func(w string) bool { return normalizeKey(w) == normalizeKey(s) }); i >= 0 {
			return words[i], nil
		}
		return "", errors.ErrUnsupported
	})
}

// newParsedEnumKind accepts any word that parse does. words are the documented spellings.
func newParsedEnumKind[T ~string](words []string, parse func(string) (T, error)) *valueKind {
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = quoteString(w)
	}
	description := format.Choices(quoted)
	return &valueKind{description, jsonObject{"enum": words}, func(n *node) (any, error) {
		s, _ := n.value.(string)
		word, err := parse(s)
		if err == nil && s != "" {
			return string(word), nil
		}
		if best := findClosestMatch(s, words); best != "" {
			return nil, spellingError(best)
		}
		return nil, errors.New(description)
	}}
}

// spellingError holds the closest valid word.
type spellingError string

func (m spellingError) Error() string { return "did you mean " + quoteString(string(m)) + "?" }

// allowOtherSpellings lets the schema accept any string, and appends others to the description.
func (k *valueKind) allowOtherSpellings(others string) *valueKind {
	k.description += "; " + others
	k.schema = jsonObject{"anyOf": []jsonObject{k.schema, {"type": "string"}}}
	return k
}

// weight is an endpoint's relative share of the requests.
type weight struct {
	value     float64 // 5 for "5%"
	isPercent bool
}

var weightKind = newSimpleKind(`a weight from 0, such as 99 or "1%"`,
	jsonObject{"type": []string{"number", "string"}, "minimum": 0},
	func(raw any) (weight, bool) {
		f, ok := parseNumber(raw, "%")
		return weight{f, hasPercent(raw)}, ok && f >= 0 && f <= 1e15
	})

func (w weight) formatTOML() string { return format.Decimal(w.value) }

// metricValue is a value of a metric, with the unit that it was written in, if any.
type metricValue struct {
	value float64
	unit  string // as in metrics.Info
}

var metricValueKind = newSimpleKind(`a number in the metric's unit, or with a unit: "50%", "500ms", "100/s"`,
	newTypeSchema("number", "string"), func(raw any) (metricValue, bool) {
		if f, ok := parseNumber(raw, ""); ok {
			return metricValue{f, ""}, true
		}
		if f, ok := parseNumber(raw, "%"); ok {
			return metricValue{f, "%"}, true
		}
		if d, ok := parseDuration(raw); ok {
			return metricValue{d.Seconds(), "s"}, true
		}
		f, ok := parseRate(raw)
		return metricValue{f * 60, "/min"}, ok
	})

func (l metricValue) formatTOML() string { return format.Decimal(l.value) }

// taskChange is a step's change of the task count.
type taskChange struct {
	amount    int
	isPercent bool
}

var taskChangeKind = newSimpleKind(`a whole number of tasks, such as 3 or -1, or a whole percentage, such as "+30%"`,
	newTypeSchema("integer", "string"), func(raw any) (taskChange, bool) {
		n, ok := parseInteger(raw, "%", -100*maxTasks, 100*maxTasks)
		return taskChange{n, hasPercent(raw)}, ok
	})

func (c taskChange) formatTOML() string {
	if c.isPercent {
		return fmt.Sprintf(`"%+d%%"`, c.amount)
	}
	return strconv.Itoa(c.amount)
}

var metricNameKind = newParsedEnumKind(metrics.ListSpellings(), func(s string) (string, error) {
	_, _, err := metrics.ParseName(normalizeKey(s))
	return normalizeKey(s), err
}).allowOtherSpellings("or another latency percentile")
