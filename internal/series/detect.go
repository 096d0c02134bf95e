package series

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"regexp"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/ecssim/ecssim/internal/inputfile"
)

// DetectFormat returns the format of a file from its first bytes. It returns UnknownFormat for any other
// readable file, including infrastructure JSON and YAML.
func DetectFormat(fsys fs.FS, path string) (Format, error) {
	s, err := inspectFile(fsys, path)
	return s.format, err
}

// source is a file whose format has been detected.
type source struct {
	fsys              fs.FS
	path              string
	format            Format
	unsupportedReason string            // the error message if format is UnknownFormat
	hasCRLineEndings  bool              // lines end in CR alone, as Excel for Mac can save them
	layout                              // of a CSV file
	headHash          [sha256.Size]byte // of the first 4 KB
	isStructured      bool              // a Rails log has one line for each request
	parseExport       exportParser      // nil unless a Rails log is wrapped in CSV or JSON
}

var (
	metricDataKey = regexp.MustCompile(`(?i)"MetricDataResults"\s*:`)
	datapointsKey = regexp.MustCompile(`(?i)"Datapoints"\s*:\s*\[\s*[{\]]`)
	datadogKey    = regexp.MustCompile(`"pointlist"\s*:|"res_type"\s*:\s*"time_series"|"timeseries_response"|"query_index"\s*:`)
	newRelicKey   = regexp.MustCompile(`"(beginTimeSeconds|timeslices)"\s*:`)
	mackerelStart = regexp.MustCompile(`^(\{\s*"metrics"\s*:\s*)?\[\s*\{(\s*"(name|time|value)"\s*:[^,{}]+,?){1,2}\s*"(time|value)"\s*:`)
	prometheusKey = regexp.MustCompile(
		`"resultType"\s*:|"result"\s*:\s*\[\s*\{\s*"(metric|values)"|"errorType"\s*:\s*"(bad_data|execution|timeout|canceled|unavailable|internal)"`)
)

func inspectFile(fsys fs.FS, path string) (source, error) {
	s := source{fsys: fsys, path: path}
	if info, err := fs.Stat(fsys, path); err == nil && !info.Mode().IsRegular() {
		// Files are read more than once, and opening a pipe can block indefinitely.
		s.unsupportedReason = "this is not a regular file; save the data to a file and give its path"
		return s, nil
	}
	r, err := inputfile.OpenLog(fsys, path, maxLogBytes)
	if err != nil {
		return s, err
	}
	defer r.Close()
	// A directory has thousands of ALB logs, and the first line identifies one.
	head, err := io.ReadAll(io.LimitReader(r, 4096))
	if err != nil {
		return s, err
	}
	s.headHash = sha256.Sum256(head)
	if albEntryStart.Match(head) && bytes.IndexByte(head, '\n') >= 0 {
		s.format = ALBLog
		return s, nil
	}
	if head, err = io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(head), r), inputfile.PrefixBytes)); err != nil {
		return s, err
	}
	s.detectFormat(head)
	return s, nil
}

func (s *source) detectFormat(head []byte) {
	s.hasCRLineEndings = bytes.IndexByte(head, '\n') < 0
	if s.hasCRLineEndings {
		head = bytes.ReplaceAll(head, []byte("\r"), []byte("\n"))
	}
	if end := bytes.LastIndexByte(head, '\n'); len(head) == inputfile.PrefixBytes && end > 0 {
		head = head[:end]
	}
	text := bytes.TrimSpace(head)
	isJSON := len(text) > 0 && (text[0] == '{' || text[0] == '[')
	switch {
	case len(text) == 0:
		s.unsupportedReason = "the file is empty; export it again"
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		s.unsupportedReason = "this is an Excel workbook or a zip archive; save the sheet as CSV, or unzip it"
	case metricDataKey.Match(head):
		s.format = CloudWatchData
	case datapointsKey.Match(head):
		s.format = CloudWatchStatistics
	case prometheusKey.Match(head):
		s.format = Prometheus
	case albEntryStart.Match(head):
		s.format = ALBLog
	case s.detectLogStyle(head):
		s.format = RailsLog
	case isJSON && datadogKey.Match(head):
		s.format = Datadog
	case isJSON && newRelicKey.Match(head):
		s.format = NewRelic
	case isJSON && mackerelStart.Match(text):
		s.format = Mackerel
	case bytes.IndexByte(head, 0) >= 0:
		s.unsupportedReason = inputfile.NotTextMessage
	case isJSON:
		s.unsupportedReason = "this JSON is not a time series from CloudWatch, Prometheus, Datadog, New Relic or Mackerel, nor Rails log events; export it again, without --query"
	default:
		if s.layout, s.unsupportedReason = findLayout(head); s.unsupportedReason == "" {
			s.format = CSV
		}
	}
}

// normalizeLineEndings returns the text of r with LF line endings.
func (s source) normalizeLineEndings(r io.Reader) io.Reader {
	if !s.hasCRLineEndings {
		return r
	}
	return transform.NewReader(r, runes.Map(func(c rune) rune {
		if c == '\r' {
			return '\n'
		}
		return c
	}))
}

// forEachLine visits each non-empty line of a log. The line is valid only during the call.
func (s source) forEachLine(visit func(number int, line []byte) error) error {
	r, err := inputfile.OpenLog(s.fsys, s.path, maxLogBytes)
	if err != nil {
		return err
	}
	defer r.Close()
	lines := bufio.NewScanner(s.normalizeLineEndings(r))
	lines.Buffer(nil, maxLogLineBytes)
	number := 1
	for ; lines.Scan(); number++ {
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
			if err := visit(number, line); err != nil {
				return err
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return newInputError(s.path, number, "", "the line is longer than the limit of %d MiB; remove it", maxLogLineBytes>>20)
	}
	return lines.Err()
}
