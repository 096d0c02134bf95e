package series

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"math"
	"strconv"
	"time"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/inputfile"
)

// metricsResponse is a response of CloudWatch or Prometheus.
type metricsResponse struct {
	// aws cloudwatch get-metric-data
	MetricDataResults []struct {
		ID, Label, StatusCode string
		Timestamps, Values    []scalar
	}
	NextToken string

	// aws cloudwatch get-metric-statistics
	Label      string
	Datapoints []struct {
		Timestamp, Sum, Average, Minimum, Maximum, SampleCount scalar
		ExtendedStatistics                                     map[string]scalar
		Unit                                                   string
	}

	// Prometheus /api/v1/query_range
	Status, Error string
	Data          struct {
		ResultType string
		Result     []struct {
			Metric map[string]string
			Values [][2]scalar
		}
	}
}

// scalar is the text of a JSON string or number. It is empty for null.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || data[0] == 'n' {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalar(data)
	return nil
}

// jsonReader collects the series of one JSON file.
type jsonReader struct {
	path        string
	zone        *time.Location
	allSeries   []*rawSeries
	seriesByKey map[[3]string]*rawSeries
}

// readJSON reads one JSON document, or several that were appended to one file.
func readJSON(s source, zone *time.Location) ([]*rawSeries, error) {
	data, err := inputfile.ReadText(s.fsys, s.path, maxJSONBytes)
	if err != nil {
		return nil, err
	}
	// A value has a time beside it, perhaps in an array of the two.
	if bytes.Count(data, []byte(",")) > 2*maxPoints || bytes.Count(data, []byte("[")) > maxPoints || bytes.Count(data, []byte("{")) > maxPoints/5 {
		return nil, newInputError(s.path, 0, "",
			"the file holds more than the limit of %s objects or %s values; export a shorter time or a longer period",
			formatNumber(maxPoints/5), formatNumber(maxPoints))
	}
	r := &jsonReader{path: s.path, zone: zone, seriesByKey: map[[3]string]*rawSeries{}}
	switch s.format {
	case Datadog:
		err = forEachDocument(s.path, data, r.readDatadog)
	case NewRelic:
		err = forEachDocument(s.path, data, func(document *any) error { return r.readNewRelic(*document, "") })
	case Mackerel:
		err = forEachDocument(s.path, data, func(document *any) error { return r.readMackerel(*document) })
	default:
		err = forEachDocument(s.path, data, func(document *metricsResponse) error {
			return cmp.Or(r.readMetricData(document), r.readMetricStatistics(document), r.readPrometheus(document))
		})
	}
	if err != nil {
		return nil, err
	}
	for _, t := range r.allSeries {
		if err := t.sortPoints(); err != nil {
			return nil, err
		}
		t.convertCounterToRate()
	}
	return r.allSeries, nil
}

// forEachDocument decodes each top-level value of data as a T.
func forEachDocument[T any](path string, data []byte, visit func(*T) error) error {
	decoder := jsontext.NewDecoder(bytes.NewReader(data), jsontext.AllowDuplicateNames(true))
	for {
		var document T
		if err := json.UnmarshalDecode(decoder, &document, json.MatchCaseInsensitiveNames(true)); err == io.EOF {
			return nil
		} else if err != nil {
			return wrapJSONError(path, func(offset int64) int { return 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n")) }, err)
		}
		if err := visit(&document); err != nil {
			return err
		}
	}
}

// wrapJSONError converts a decoder's error to an input error. getLine returns the line of a byte offset.
func wrapJSONError(path string, getLine func(offset int64) int, err error) error {
	if inputError, ok := errors.AsType[*inputfile.Error](err); ok { // of the file's reader
		return inputError
	}
	if syntaxError, ok := errors.AsType[*jsontext.SyntacticError](err); ok && !errors.Is(err, io.ErrUnexpectedEOF) {
		return newInputError(path, getLine(syntaxError.ByteOffset), "", "the JSON is not valid (%v); export it again", syntaxError.Err)
	}
	if typeError, ok := errors.AsType[*json.SemanticError](err); ok {
		return newInputError(path, getLine(typeError.ByteOffset), "",
			"the JSON value at %s has the wrong type (%v); export it again, without --query, and from Prometheus as a range query",
			quoteText(cmp.Or(string(typeError.JSONPointer), "/")), typeError.JSONKind)
	}
	return newInputError(path, getLine(math.MaxInt32), "", "the JSON is truncated; export it again")
}

// getSeries returns the series with a key, creating it if needed. The AWS CLI repeats a series for
// each page.
func (r *jsonReader) getSeries(name, id, statistic string) *rawSeries {
	key := [3]string{name, id, statistic}
	if r.seriesByKey[key] == nil {
		t := &rawSeries{path: r.path, name: name, id: id, statistic: statistic}
		r.seriesByKey[key] = t
		r.allSeries = append(r.allSeries, t)
	}
	return r.seriesByKey[key]
}

// addPoint appends a point to t, unless value is null or NaN.
func (r *jsonReader) addPoint(t *rawSeries, timestamp, value scalar) error {
	v, err := strconv.ParseFloat(string(value), 64)
	if value == "" || math.IsNaN(v) {
		return nil
	}
	if err != nil || math.IsInf(v, 0) {
		return newInputError(r.path, 0, "", "the value %s of %s at %s is not a finite number; correct the query or remove the point",
			quoteText(string(value)), quoteText(t.getTitle()), quoteText(string(timestamp)))
	}
	parsed, hasZone, err := parseTimestampOrEpoch(string(timestamp), "", r.zone)
	at, ok := toInstant(parsed)
	if err != nil || !ok {
		return wrapTimeError(r.path, 0, string(timestamp), err)
	}
	t.inferZone(parsed, hasZone, r.zone)
	t.points = append(t.points, point{at: at, value: v})
	return nil
}

// addPoints appends the points of two parallel arrays.
func (r *jsonReader) addPoints(t *rawSeries, timestamps, values []scalar) error {
	if len(timestamps) != len(values) {
		return newInputError(r.path, 0, "", "%s has %s but %s; export it again",
			quoteText(t.getTitle()), format.Plural(len(timestamps), "timestamp"), format.Plural(len(values), "value"))
	}
	for i, timestamp := range timestamps {
		if err := r.addPoint(t, timestamp, values[i]); err != nil {
			return err
		}
	}
	return nil
}
