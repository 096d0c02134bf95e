package main

import (
	"encoding/csv"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sort"
	"strconv"
	"sync"
	"time"
)

// readCPUSeconds sums the run time of every thread of the given processes.
func readCPUSeconds(pids []string) (total float64) {
	for _, pid := range pids {
		for _, path := range must(filepath.Glob("/proc/" + pid + "/task/*/schedstat")) {
			var ns float64
			if b, err := os.ReadFile(path); err == nil {
				must(fmt.Sscan(string(b), &ns))
			}
			total += ns / 1e9
		}
	}
	return total
}

// replayArrivals warms the server, sends arrivals.csv open loop and writes measured.json.
func replayArrivals(directory string, port int, pids []string) {
	var cfg config
	readJSON(filepath.Join(directory, "config.json"), &cfg)
	rows := must(csv.NewReader(must(os.Open(filepath.Join(directory, "arrivals.csv")))).ReadAll())[1:]
	address := "127.0.0.1:" + strconv.Itoa(port)
	warm := &client{network: "tcp", address: address}
	measured := &client{network: "tcp", address: address, keepAlive: cfg.KeepAlive}
	var wg sync.WaitGroup
	for range 200 {
		wg.Go(func() {
			if warm.getBody("_warm") != "ok" {
				log.Fatal("warm-up request failed")
			}
		})
	}
	wg.Wait()
	time.Sleep(500 * time.Millisecond)

	type result struct {
		body            string
		due, sent, done float64
	}
	results := make([]result, len(rows))
	stepRandom := rand.New(rand.NewPCG(1, 0))
	ticksBefore, cpuBefore, start := readMachineTicks(), readCPUSeconds(pids), time.Now()
	now := func() float64 { return time.Since(start).Seconds() }
	for i, row := range rows {
		r := &results[i]
		r.due = must(strconv.ParseFloat(row[0], 64))
		path := cfg.Endpoints[row[1]].drawPath(row[1], stepRandom)
		time.Sleep(time.Duration((r.due - now()) * 1e9))
		wg.Go(func() {
			r.sent = now()
			r.body = measured.getBody(path)
			r.done = now()
		})
	}
	wg.Wait()

	var m struct {
		Requests     int     `json:"requests"`
		OK           int     `json:"ok"`
		PoolTimeouts int     `json:"pool_timeouts"`
		OtherErrors  int     `json:"other_errors"`
		LatencyMS    summary `json:"latency_ms"`
		CPUSeconds   float64 `json:"cpu_seconds"`
		WallS        float64 `json:"wall_s"`
	}
	m.Requests, m.CPUSeconds = len(rows), roundToThousandths(readCPUSeconds(pids)-cpuBefore)
	var latency, lag []float64
	for _, r := range results {
		switch r.body {
		case "ok":
			m.OK++
		case "pool_timeout":
			m.PoolTimeouts++
		default:
			m.OtherErrors++
		}
		lag = append(lag, (r.sent-r.due)*1000)
		if r.body != "" {
			latency = append(latency, (r.done-r.due)*1000)
			m.WallS = max(m.WallS, roundToThousandths(r.done))
		}
	}
	if len(latency) == 0 {
		log.Fatal("no request was answered")
	}
	m.LatencyMS = summarizeValues(latency)
	writeJSON(filepath.Join(directory, "measured.json"), m)
	fmt.Printf("send lag, ms: %+v; TCP connections: %d\n", summarizeValues(lag), measured.opened.Load())
	printIdleShare(ticksBefore)
}

type summary struct {
	Mean float64 `json:"mean"`
	P50  float64 `json:"p50"`
	P95  float64 `json:"p95"`
	P99  float64 `json:"p99"`
	Max  float64 `json:"max"`
}

// summarizeValues sorts v and reports nearest-rank percentiles.
func summarizeValues(v []float64) summary {
	sort.Float64s(v)
	var sum float64
	for _, x := range v {
		sum += x
	}
	rank := func(percent int) float64 { return roundToThousandths(v[(percent*len(v)+99)/100-1]) }
	return summary{roundToThousandths(sum / float64(len(v))), rank(50), rank(95), rank(99), rank(100)}
}

func roundToThousandths(x float64) float64 { return math.Round(x*1000) / 1000 }
