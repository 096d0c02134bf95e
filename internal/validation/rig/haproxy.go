package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"strings"
	"time"

	"github.com/ecssim/ecssim/sim"
)

// HAProxy does not fail open, so every task is also in a backend without health checks, which
// receives the requests while no task is healthy. An error's body is the name of its cause.
// HAProxy 2.6 lets a check run past "timeout check" unless "timeout connect" is as short.
const haproxyConfig = `global
  nbthread 1
  maxconn 8000
  stats socket unix@admin.sock level admin

defaults
  mode http
  balance roundrobin
  retries 0
  http-reuse always
  timeout client 1h
  timeout connect %[2]dms
  timeout server %[1]dms
  timeout check %[2]dms
  http-error status 502 content-type text/plain string task_lost
  http-error status 503 content-type text/plain string no_task
  http-error status 504 content-type text/plain string gateway_timeout

frontend clients
  bind unix@http.sock
  use_backend all if { nbsrv(healthy) eq 0 }
  default_backend healthy

backend healthy
  option httpchk GET /_health

backend all
`

// renderHAProxyConfig returns haproxy.cfg. Tasks are added at run time.
func renderHAProxyConfig(lb sim.LoadBalancer) []byte {
	return fmt.Appendf(nil, haproxyConfig, compressTime(lb.IdleTimeout).Milliseconds(), compressTime(lb.HealthCheckTimeout).Milliseconds())
}

// runHAProxyCommand sends commands, separated by semicolons, to the runtime socket and returns the output.
func runHAProxyCommand(format string, args ...any) string {
	conn := must(net.Dial("unix", "admin.sock"))
	defer conn.Close()
	exitOnError(conn.SetDeadline(time.Now().Add(5 * time.Second)))
	must(fmt.Fprintf(conn, format+"\n", args...))
	return string(must(io.ReadAll(conn)))
}

// registerTarget makes a task receive requests, as a healthy target.
func registerTarget(id, port int, lb sim.LoadBalancer) {
	// HAProxy counts an interval from the end of a check and an ALB from its start, so the
	// interval after a timeout is shortened by that timeout.
	afterTimeout := compressTime(lb.HealthCheckInterval - lb.HealthCheckTimeout).Milliseconds()
	checks := fmt.Sprintf("check inter %d fastinter %d downinter %[2]d rise %d fall %d",
		compressTime(lb.HealthCheckInterval).Milliseconds(), afterTimeout, lb.HealthyThreshold, lb.UnhealthyThreshold)
	for backend, options := range map[string]string{"healthy": checks, "all": ""} {
		output := runHAProxyCommand("add server %s/%d 127.0.0.1:%d pool-max-conn -1 %s; enable server %[1]s/%[2]d", backend, id, port, options)
		if !strings.Contains(output, "New server registered") {
			log.Fatalf("HAProxy did not add task %d: %s", id, output)
		}
	}
	runHAProxyCommand("enable health healthy/%d; set server healthy/%[1]d health up", id)
}

// deregisterTarget stops new requests to a task. Requests in progress continue.
func deregisterTarget(id int) {
	runHAProxyCommand("disable server healthy/%d; disable server all/%[1]d", id)
}

// listHealthyTargets returns the set of the IDs of the registered tasks that pass their health checks.
func listHealthyTargets() map[int]bool {
	const stateRunning = 2 // srv_op_state
	healthy := map[int]bool{}
	for line := range strings.Lines(runHAProxyCommand("show servers state healthy")) {
		var ignored string
		var id, state int
		if _, err := fmt.Sscan(line, &ignored, &ignored, &ignored, &id, &ignored, &state); err == nil && state == stateRunning {
			healthy[id] = true
		}
	}
	return healthy
}
