package series

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/proptest"
)

const cleanCSV = "time,requests\n2026-03-20 12:00,600\n2026-03-20 12:01,1200\n2026-03-20 12:02,1800\n"

// formatCSVWithLayout returns cleanCSV with its times in layout.
func formatCSVWithLayout(layout string) string {
	text := "time,requests\n"
	for i := range 3 {
		text += fmt.Sprintf("%q,%d\n", noon.Add(time.Duration(i)*time.Minute).Format(layout), 600*(i+1))
	}
	return text
}

func TestCSVVariantsGiveTheSameTraffic(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(cleanCSV, ",", "\t"))
	files := map[string]string{
		"clean":              cleanCSV,
		"gzip":               compress(cleanCSV),
		"byte-order mark":    "\ufeff" + strings.ReplaceAll(cleanCSV, "\n", "\r\n"),
		"UTF-16 and tabs":    utf16,
		"bare CR":            strings.ReplaceAll(cleanCSV, "\n", "\r"),
		"German Excel":       "sep=;\nZeit;Requests\n20.03.2026 12:00;600,0\n20.03.2026 12:01;1.200,0\n20.03.2026 12:02;1.800,0\n",
		"whole thousands":    "Zeit;Requests\n20.03.26 12:00;600\n20.03.26 12:01;1.200\n20.03.26 12:02;1.800\n",
		"thousands":          "time,count\n2026-03-20 12:00,600\n2026-03-20 12:01,\"1,200\"\n2026-03-20 12:02,1\u00a0800\n",
		"titles":             "Traffic of \"shop\"\nExported,2026-03-21 09:00\nPeriod,60\n,\n" + cleanCSV + "\nTotal,3600\nSource: CloudWatch\n",
		"row of units":       "time,web\n(UTC),req/s\n2026-03-20 12:00,10\n2026-03-20 12:01,20\n2026-03-20 12:02,30\n",
		"row of dashes":      strings.Replace(cleanCSV, "\n", "\n,-\n", 1),
		"out of order":       "time,rpm\n2026-03-20 12:02,1800\n2026-03-20 12:00,600\n2026-03-20 12:01,1200\n2026-03-20 12:00,600\n",
		"header again":       strings.Replace(cleanCSV, "600\n", "600\ntime,requests\n", 1),
		"other columns":      ",cpu,Timestamp,RequestCount,errors\n0,5,2026-03-20T12:00Z,600,1\n1,6,2026-03-20T12:01Z,1200,1\n2,7,2026-03-20T12:02Z,1800,1\n",
		"date and time":      "Date,Time,Requests per second\n2026/3/20,12:00,10\n2026/3/20,12:01,20\n2026/3/20,12:02,30\n",
		"epoch seconds":      "rate,ts\n10,1774008000\n20,1774008060.2\n30,1774008120\n",
		"epoch millis":       "Time,req/hour\n1774008000000,36000\n1774008060000,72000\n1774008120000,108000\n",
		"Excel serial":       "time,count\n46101.5,600\n46101.50069,1200\n46101.50139,1800\n",
		"times in the title": "2026 traffic,shop\n2026-03-21 09:00\n" + cleanCSV,
		"Japanese":           "日時,リクエスト数\n2026年3月20日 12:00,６００\n2026年3月20日 12:01,1200\n2026年3月20日 12:02,1800\n",
		"CloudWatch console": "Id,m1,m2\nStatusCode,Complete,Complete\nMessages,,\nFull label,CPUUtilization Average,RequestCount Sum\nLabel,cpu,web\n" +
			"2026/03/20 12:00:00,,600\n2026/03/20 12:01:00,40,1200\n2026/03/20 12:02:00,50,1800\n",
	}
	for _, layout := range []string{
		time.RFC3339, time.RFC1123, time.RFC1123Z, time.UnixDate, "2006-01-02 15:04:05.0000000", "1/2/2006 3:04 PM", "02/01/2006 15:04:05",
		"January 2, 2006 at 3:04pm", "2-Jan-06 15:04", "02/Jan/2006:15:04:05 -0700", "200601021504", "2006-01-02T15:04:05-07",
	} {
		files[layout] = formatCSVWithLayout(layout)
	}
	for name, content := range files {
		t.Run(name, func(t *testing.T) {
			assertTraffic(t, mustReadTraffic(t, writeFile(t, content), Options{}), noon, time.Minute, 10, 20, 30)
		})
	}
}

func TestElapsedTimes(t *testing.T) {
	for _, content := range []string{
		"seconds,rps\n0,10\n300,20\n600,30\n",
		"time,count\n0,3000\n300,6000\n600,9000\n",
		"minute,rpm\n0,600\n5,1200\n10,1800\n",
		"at,rate\n0,10\n5m,20\n10 min,30\n",
	} {
		assertTraffic(t, mustReadTraffic(t, writeFile(t, content), Options{}), time.Time{}, 5*time.Minute, 10, 20, 30)
	}
	actual := mustReadTraffic(t, writeFile(t, "time,rps\n23:50,10\n23:55,20\n0:00,30\n"), Options{})
	assertTraffic(t, actual, defaultDate.Add(day-10*time.Minute), 5*time.Minute, 10, 20, 30)
}

func TestGaps(t *testing.T) {
	const rows = "\n0,60\n60,120\n120,\n240,180\n300,60\n"
	counts := mustReadTraffic(t, writeFile(t, "seconds,count"+rows), Options{})
	assertTraffic(t, counts, time.Time{}, time.Minute, 1, 2, 0, 0, 3, 1)
	assertSummary(t, counts.Summary, "1 gap (2m in all) taken as no traffic", "420 requests", "peak 3/s at 4m")

	rates := mustReadTraffic(t, writeFile(t, "seconds,rpm"+rows), Options{})
	assertTraffic(t, rates, time.Time{}, time.Minute, 1, 2, 2, 2, 3, 1)
	assertSummary(t, rates.Summary, "filled with the rate before")

	blanks := mustReadTraffic(t, writeFile(t, "seconds,count\n0,\n60,60\n120,\n180,120\n"), Options{})
	assertTraffic(t, blanks, time.Time{}, time.Minute, 0, 1, 0, 2)
	coarser := mustReadTraffic(t, writeFile(t, "seconds,count,cpu\n0,120,5\n60,,5\n120,240,5\n180,,5\n"), Options{})
	assertTraffic(t, coarser, time.Time{}, 2*time.Minute, 1, 2)

	uneven := mustReadTraffic(t, writeFile(t, "time,rps\n0m,1\n20m,2\n50m,3\n"), Options{})
	assertTraffic(t, uneven, time.Time{}, 10*time.Minute, 1, 1, 2, 2, 2, 3, 3)
}

func TestZones(t *testing.T) {
	tokyo := mustReadTraffic(t, writeFile(t, cleanCSV), Options{Location: loadZone(t, "Asia/Tokyo")})
	assertTraffic(t, tokyo, noon.Add(-9*time.Hour), time.Minute, 10, 20, 30)

	hasZone := mustReadTraffic(t, writeFile(t, strings.ReplaceAll(formatCSVWithLayout(time.RFC3339), "Z", "+05:30")), Options{From: "12:01"})
	assertTraffic(t, hasZone, noon.Add(-329*time.Minute), time.Minute, 20, 30)

	// London's clocks went back at 02:00 on 25 October 2026.
	const autumn = "time,rps\n2026-10-25 00:30,1\n2026-10-25 01:00,2\n2026-10-25 01:30,3\n2026-10-25 01:00,4\n2026-10-25 01:30,5\n2026-10-25 02:00,6\n"
	actual := mustReadTraffic(t, writeFile(t, autumn), Options{Location: loadZone(t, "Europe/London")})
	assertTraffic(t, actual, time.Date(2026, 10, 24, 23, 30, 0, 0, time.UTC), 30*time.Minute, 1, 2, 3, 4, 5, 6)
	_, err := ReadTraffic(t.Context(), inputfile.OS, writeFile(t, autumn), Options{})
	assertInputError(t, err, 5, "", "set timezone")
}

func TestOptionsResolveAmbiguity(t *testing.T) {
	path := writeFile(t, "time,a,b\n03/04/2026 12:00,60,120\n03/04/2026 12:01,60,180\n")
	options := Options{}
	_, err := ReadTraffic(t.Context(), inputfile.OS, path, options)
	assertInputError(t, err, 2, "date_order", `"03/04/2026 12:00"`)
	options.DateOrder = "dmy"
	_, err = ReadTraffic(t.Context(), inputfile.OS, path, options)
	assertInputError(t, err, 0, "column", `"a", "b"`)
	options.Column = "B"
	_, err = ReadTraffic(t.Context(), inputfile.OS, path, options)
	assertInputError(t, err, 0, "unit", "counts or rates")
	options.Unit = Count
	assertTraffic(t, mustReadTraffic(t, path, options), time.Date(2026, 4, 3, 12, 0, 0, 0, time.UTC), time.Minute, 2, 3)

	// The 13th determines the order of the rows above it.
	actual := mustReadTraffic(t, writeFile(t, "date,rps\n03/12/2026,1\n03/13/2026,2\n"), Options{})
	assertTraffic(t, actual, time.Date(2026, 3, 12, 0, 0, 0, 0, time.UTC), day, 1, 2)
}

func TestWindow(t *testing.T) {
	text := "time,rps\n"
	for hour := range 72 {
		text += fmt.Sprintf("%s,%d\n", noon.Add(time.Duration(hour)*time.Hour).Format(time.DateTime), hour)
	}
	path := writeFile(t, text)
	for _, c := range []struct {
		from, to     string
		first, hours int
	}{
		{"2026-03-21", "2026-03-22", 12, 24},
		{"2026-03-21", "2026-03-21", 12, 24},
		{"2026-03-21 06:00", "09:00", 18, 3},
		{"22:00", "02:00", 10, 4},
		{"09:00", "10:00", 21, 1},
		{"2h", "1d", 2, 22},
		{"2026-03-01", "", 0, 72},
		{"", "2026-03-20T23:00:00+09:00", 0, 2},
	} {
		var rates []float64
		for i := range c.hours {
			rates = append(rates, float64(c.first+i))
		}
		assertTraffic(t, mustReadTraffic(t, path, Options{From: c.from, To: c.to}), noon.Add(time.Duration(c.first)*time.Hour), time.Hour, rates...)
	}
	assertTraffic(t, mustReadTraffic(t, path, Options{From: "13:30", To: "15:00"}), noon.Add(90*time.Minute), 30*time.Minute, 1, 2, 2)

	for key, options := range map[string]Options{"from": {From: "2026-04-01"}, "to": {To: "2026-03-01"}} {
		_, err := ReadTraffic(t.Context(), inputfile.OS, path, options)
		assertInputError(t, err, 0, key, "runs from 2026-03-20 12:00 to 2026-03-23 12:00")
	}
	_, err := ReadTraffic(t.Context(), inputfile.OS, path, Options{From: "noon"})
	assertInputError(t, err, 0, "from", "is not a time")
}

func TestRequestList(t *testing.T) {
	steady, bursty := "timestamp,bytes\n", "timestamp,bytes\n"
	for i := range 240 {
		steady += noon.Add(time.Duration(i)*500*time.Millisecond).Format(time.RFC3339Nano) + ",512\n"
		bursty += noon.Add(time.Duration(i)*10*time.Millisecond).Format(time.RFC3339Nano) + ",512\n"
	}
	steady = strings.Replace(steady, "bytes", "bytes,path", 1)
	assertTraffic(t, mustReadTraffic(t, writeFile(t, steady), Options{}), noon, time.Minute, 2, 2)
	actual := mustReadTraffic(t, writeFile(t, bursty), Options{Unit: Count})
	assertTraffic(t, actual, noon, time.Second, append([]float64{100, 100, 40}, make([]float64, 57)...)...)
	assertSummary(t, actual.Summary, "one row a request", "240 requests", "4/s at 12:00 over a minute, 100 in one second")
}

func TestInvalidCSVErrors(t *testing.T) {
	mixed := "seconds,count\n"
	for at := 0; at < 4000; at += 60 {
		if at >= 2400 || at%300 == 0 {
			mixed += fmt.Sprintf("%d,600\n", at)
		}
	}
	replaceOnce := func(old, new string) string { return strings.Replace(cleanCSV, old, new, 1) }
	for name, c := range map[string]struct {
		content    string
		line       int
		key, cause string
	}{
		"empty":            {"\n", 0, "", "empty"},
		"binary":           {"\x7fELF\x00\x00", 0, "", "binary"},
		"workbook":         {"PK\x03\x04", 0, "", "Excel"},
		"Shift_JIS":        {"\x93\xfa\x8e\x9e," + cleanCSV[5:], 0, "", "UTF-8"},
		"truncated gzip":   {compress(cleanCSV)[:40], 0, "", "truncated"},
		"header only":      {"time,count\n", 0, "", "no rows"},
		"one row":          {"time,count\n0,5\n", 2, "", "two rows"},
		"no times":         {"count\n5\n6\n", 0, "", "no time column"},
		"bare numbers":     {"5\n6\n", 0, "", "counts or times"},
		"numbered rows":    {"index,count\n1,5\n2,6\n3,7\n", 2, "", "unit of time"},
		"no values":        {"time\n12:00\n12:01\n12:02\n12:03\n", 0, "", "no column holds plain numbers"},
		"no header":        {cleanCSV[14:], 0, "unit", "counts or rates"},
		"NaN":              {replaceOnce("1200", "NaN"), 3, "", "not a finite number"},
		"infinity":         {replaceOnce("600", "inf"), 2, "", "not a finite number"},
		"abbreviated":      {"time,web\n12:00,1.2 GB\n12:01,1.3 GB\n", 2, "", "plain number"},
		"negative":         {replaceOnce("1200", "-5"), 3, "", "negative"},
		"huge":             {replaceOnce("1200", "1e300"), 3, "unit", "above the limit"},
		"zero":             {"seconds,rps\n0,0\n60,0\n", 0, "", "zero"},
		"bad first time":   {replaceOnce("2026-03-20 12:00", "oops"), 2, "", `"oops" is not a time`},
		"no such day":      {replaceOnce("03-20 12:01", "02-30 12:01"), 3, "", "not a time"},
		"zone name":        {strings.ReplaceAll(formatCSVWithLayout(time.RFC1123), "UTC", "CST"), 2, "timezone", "zone name"},
		"outlying year":    {cleanCSV + "1970-01-01 00:00,5\n", 0, "from", "500 days"},
		"bare thousands":   {replaceOnce("1200", "1,200"), 3, "", "3 cells"},
		"either mark":      {"time;rps\n12:00;1.200\n12:01;1.300\n", 2, "", "thousands separator or a decimal mark"},
		"open quote":       {cleanCSV + "2026-03-20 12:03,\"5\n2026-03-20 12:04,6\n", 5, "", "quote"},
		"two values":       {cleanCSV + "2026-03-20 12:01,5\n", 5, "", "two values"},
		"two services":     {"time,app,count\n12:00,a,5\n12:00,b,5\n12:01,a,5\n12:01,b,5\n", 0, "column", "add them up"},
		"not aligned":      {cleanCSV + "2026-03-20 12:03:25,5\n", 5, "", "not aligned"},
		"two periods":      {mixed, 2, "from", "5m apart and others"},
		"running total":    {replaceOnce("requests", "http_requests_total"), 0, "unit", "running total"},
		"increase":         {replaceOnce("requests", "increase(http_requests_total[5m])"), 0, "unit", "more than one row's time"},
		"CPU":              {replaceOnce("requests", "CPUUtilization"), 0, "column", "named like traffic"},
		"a very long row":  {cleanCSV + strings.Repeat(",", 2*maxCSVRowBytes), 5, "", "longer than the limit"},
		"too many buckets": {"seconds,rps\n0,1\n1,1\n2,1\n9000000,1\n", 0, "from", "5,000,000 steps"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := ReadTraffic(t.Context(), inputfile.OS, writeFile(t, c.content), Options{})
			assertInputError(t, err, c.line, c.key, c.cause)
		})
	}
}

func TestCountsAreIndependentOfOrderAndSeparator(t *testing.T) {
	proptest.Check(t, func(r *rapid.T) {
		period := rapid.SampledFrom([]int{1, 10, 60, 300, 3600}).Draw(r, "period")
		separator := rapid.SampledFrom([]string{",", ";", "\t"}).Draw(r, "separator")
		counts := rapid.SliceOfN(rapid.IntRange(1, 1e6), 8, 40).Draw(r, "counts")
		counts[rapid.IntRange(1, len(counts)-2).Draw(r, "gap")] = 0
		var rows []string
		var expected []float64
		for i, n := range counts {
			if expected = append(expected, float64(n)/float64(period)); n > 0 {
				rows = append(rows, fmt.Sprint(noon.Add(time.Duration(i*period)*time.Second).Format(time.DateTime), separator, n))
			}
		}
		rows = rapid.Permutation(rows).Draw(r, "rows")
		actual, err := ReadTraffic(t.Context(), inputfile.OS, writeFile(t, strings.Join(rows, "\n")), Options{Unit: Count})
		if err != nil || !actual.Start.Equal(noon) || !slices.EqualFunc(actual.Rates, expected, isClose) {
			r.Fatalf("actual %v, %v; expected %v", actual, err, expected)
		}
	})
}

func TestArrivals(t *testing.T) {
	const ms = time.Millisecond
	actual, err := ReadArrivals(t.Context(), inputfile.OS, writeFile(t, "time,endpoint\n1.500,list\n0.250,report\n\n1.500,7\n3,list\n"))
	if err != nil || !actual.Start.IsZero() ||
		!slices.Equal(actual.Times, []time.Duration{250 * ms, 1500 * ms, 1500 * ms, 3000 * ms}) ||
		!slices.Equal(actual.Endpoint, []uint16{1, 0, 2, 0}) ||
		!slices.Equal(actual.Names, []EndpointName{{"list", 2}, {"report", 3}, {"7", 5}}) {
		t.Errorf("actual %+v, %v", actual, err)
	}
	actual, err = ReadArrivals(t.Context(), inputfile.OS, writeFile(t, "2026-03-20T12:00:02Z\n2026-03-20T12:00:00.25Z\n"))
	if err != nil || !actual.Start.Equal(noon) || !slices.Equal(actual.Times, []time.Duration{250 * ms, 2000 * ms}) || actual.Endpoint != nil {
		t.Errorf("actual %+v, %v", actual, err)
	}
	for _, content := range []string{"0,a\n1,a\n2,b\n", "endpoint,time\na,0\na,1\nb,2\n", "time\n0\n1\n2\n", "time,endpoint,id\n0,a,7\n1,a,8\n2,b,9\n"} {
		if actual, err := ReadArrivals(t.Context(), inputfile.OS, writeFile(t, content)); err != nil || !slices.Equal(actual.Times, []time.Duration{0, 1000 * ms, 2000 * ms}) {
			t.Errorf("%q: actual %+v, %v", content, actual, err)
		}
	}
	if actual, err := ReadArrivals(t.Context(), inputfile.OS, writeFile(t, "time,endpoint\n43200.5,a\n")); err != nil || actual.Times[0] != 43200500*ms {
		t.Errorf("one arrival at noon: actual %+v, %v", actual, err)
	}
	for _, invalid := range []string{"NaN", "-1", "", "soon", "#DIV/0!"} {
		_, err = ReadArrivals(t.Context(), inputfile.OS, writeFile(t, "time,endpoint\n"+invalid+",list\n1,list\n2,list\n"))
		assertInputError(t, err, 2, "", "is not a time")
	}
	_, err = ReadArrivals(t.Context(), inputfile.OS, writeFile(t, cleanCSV))
	assertInputError(t, err, 0, "file", "time series")
}

// The last row has 2 seconds of collection jitter.
func TestEmptyCellReadsAsAMissingRow(t *testing.T) {
	const before = "time,requests\n2026-03-20 12:00:00,60\n2026-03-20 12:01:00,120\n2026-03-20 12:02:00,60\n"
	const after = "2026-03-20 12:04:00,60\n2026-03-20 12:05:02,180\n"
	for _, gap := range []string{"", "2026-03-20 12:03:00,\n"} {
		assertTraffic(t, mustReadTraffic(t, writeFile(t, before+gap+after), Options{}), noon, time.Minute, 1, 2, 1, 0, 1, 3)
	}
}

func TestWideFilesNameTheirLimit(t *testing.T) {
	var long strings.Builder
	long.WriteString("Series,Time,requests\n")
	for i := range maxSeriesPerFile + 1 {
		fmt.Fprintf(&long, "host-%d,1772452800,5\n", i)
	}
	for content, expected := range map[string]string{
		long.String(): "limit of 10,000 series",
		strings.Repeat("1772452800"+strings.Repeat(",5", maxColumns)+"\n", 3): "limit of 1,000 columns",
	} {
		if _, err := ReadTraffic(t.Context(), inputfile.OS, writeFile(t, content), Options{}); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("the error is %v, expected %q", err, expected)
		}
	}
}
