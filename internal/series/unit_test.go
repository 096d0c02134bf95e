package series

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ecssim/ecssim/internal/inputfile"
)

func TestOnlyAWholeNameStatesAUnit(t *testing.T) {
	for expected, names := range map[Unit][]string{
		Count:     {"count", "Requests", "RequestCount", "request_count", "hits", "Sum", "count(*)", "app/shop/1a2b RequestCount", "web (requests)"},
		PerSecond: {"rps", "QPS", "rate", "req/s", "requests_per_second", "web [req/s]", `sum by (job) (rate(http_total{code="200"}[5m]))`},
		PerMinute: {"rpm", "req/min", "Requests per minute", "rate per minute", "Throughput (rpm)"},
		perHour:   {"req/hour", "per hour"},
		"": {
			"value", "Request rate", "rate.count", "rate(count(*), 1 minute)", "sum(rate(http_total[1m])) * 60", "sum(increase(http_total[5m]))",
			"requests per 5 minutes", "web requests", "avg requests", "Requests (thousands)", "Requests (sum)", "Rate (%)", "RequestCount/60",
		},
	} {
		for _, name := range names {
			if actual := parseUnit(name); actual != expected {
				t.Errorf("parseUnit(%q) = %q, expected %q", name, actual, expected)
			}
		}
	}
}

func TestFractionsAreNotCounts(t *testing.T) {
	path := writeFile(t, "time,requests\n2026-03-20 12:00,30.5\n2026-03-20 12:01,60\n")
	_, err := ReadTraffic(t.Context(), inputfile.OS, path, Options{})
	assertInputError(t, err, 0, "unit", "has fractions")
	assertTraffic(t, mustReadTraffic(t, path, Options{Unit: PerSecond}), noon, time.Minute, 30.5, 60)
}

func TestCellsStateTheirUnit(t *testing.T) {
	const rows = "Time,Requests\n2026-03-20 12:00,%s\n2026-03-20 12:01,%s\n"
	assertTraffic(t, mustReadTraffic(t, writeFile(t, fmt.Sprintf(rows, "600 req/m", "1.20K req/m")), Options{}), noon, time.Minute, 10, 20)
	assertTraffic(t, mustReadTraffic(t, writeFile(t, fmt.Sprintf(rows, "600", "1.2 Mil")), Options{}), noon, time.Minute, 10, 20_000)
	_, err := ReadTraffic(t.Context(), inputfile.OS, writeFile(t, fmt.Sprintf(rows, "600 req/m", "20 req/s")), Options{})
	assertInputError(t, err, 3, "", "another unit")
	_, err = ReadTraffic(t.Context(), inputfile.OS, writeFile(t, fmt.Sprintf(rows, "99%", "100%")), Options{})
	assertInputError(t, err, 0, "column", "named like traffic")
}

func TestFullLabelOverridesLabel(t *testing.T) {
	newExport := func(fullLabel string) string {
		return writeFile(t, "Id,m1\nFull label,eu-west-1:AWS/ApplicationELB LoadBalancer:app/cpu-errors/1 "+fullLabel+
			"\nLabel,rps\n2026/03/20 12:00:00,60\n2026/03/20 12:02:00,120\n")
	}
	// The stated period shows that 12:01 is a gap.
	assertTraffic(t, mustReadTraffic(t, newExport("RequestCount Sum 60"), Options{}), noon, time.Minute, 1, 0, 2)
	for fullLabel, cause := range map[string]string{
		"RequestCount Average 60":      "statistic Sum",
		"RequestCountPerTarget Sum 60": "already divided",
		"ConsumedLCUs Sum 60":          "named like traffic",
	} {
		if _, err := ReadTraffic(t.Context(), inputfile.OS, newExport(fullLabel), Options{}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: error is %v, expected %q", fullLabel, err, cause)
		}
	}
}

const longFormatCSV = `query,group,time,status,count
q,host:a,2026-03-20 12:00,200,600
q,host:a,2026-03-20 12:00,500,60
q,host:b,2026-03-20 12:00,200,120
q,host:a,2026-03-20 12:01,200,1200
q,host:b,2026-03-20 12:01,200,240
`

func TestLongFormat(t *testing.T) {
	path := writeFile(t, longFormatCSV)
	_, err := ReadTraffic(t.Context(), inputfile.OS, path, Options{})
	assertInputError(t, err, 0, "column", `"host:a 200", "host:a 500", "host:b 200"`)
	for column, expected := range map[string][]float64{"count": {13, 24}, "host:b": {2, 4}, "status=200": {12, 24}, "host:a 200": {10, 20}} {
		assertTraffic(t, mustReadTraffic(t, path, Options{Column: column}), noon, time.Minute, expected...)
	}

	path = writeFile(t, "time,metric,value\n2026-03-20 12:00,cpu,40\n2026-03-20 12:00,RequestCount,60\n2026-03-20 12:01,cpu,50\n2026-03-20 12:01,RequestCount,120\n")
	assertTraffic(t, mustReadTraffic(t, path, Options{}), noon, time.Minute, 1, 2)
	if all, err := ReadSeries(t.Context(), inputfile.OS, path, Options{}); err != nil || len(all) != 2 || all[0].Role != CPU || all[0].Values[1] != 50 {
		t.Errorf("ReadSeries returned %v, %v", all, err)
	}

	withTotal := "host,time,rps\na,2026-03-20 12:00,1\nTotal,2026-03-20 12:00,3\na,2026-03-20 12:01,2\nTotal,2026-03-20 12:01,4\n"
	assertTraffic(t, mustReadTraffic(t, writeFile(t, withTotal), Options{Column: "rps"}), noon, time.Minute, 3, 4)

	annotated := "time,rps,phase\n2026-03-20 12:00,1,steady\n2026-03-20 12:01,2,steady\n2026-03-20 12:02,3,deploy\n2026-03-20 12:03,4,steady\n"
	assertTraffic(t, mustReadTraffic(t, writeFile(t, annotated), Options{}), noon, time.Minute, 1, 2, 3, 4)
}
