package exporter

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

// settingLocations says where a service's key is set outside the scaling code. The
// keys of a table, such as load_balancer.slow_start, are listed by the table's name.
var settingLocations = map[string]string{
	"cpu":                     "task definition",
	"memory":                  "task definition",
	"memory_reservation":      "task definition",
	"stop_timeout":            "task definition",
	"workers":                 "WEB_CONCURRENCY",
	"threads":                 "RAILS_MAX_THREADS, or a worker's concurrency",
	"pool":                    "config/database.yml",
	"checkout_timeout":        "config/database.yml",
	"backlog":                 "config/puma.rb",
	"persistent_timeout":      "config/puma.rb",
	"queues":                  "the worker's queue list",
	"minimum_healthy_percent": "ECS service",
	"maximum_percent":         "ECS service",
	"load_balancer":           "load balancer, target group or ECS service",
}

// exportedPath matches the paths that need no separate change: the scaling code has them, or they only define the simulation.
var exportedPath = regexp.MustCompile(`^(seed|start|duration|slo|event|policy)(\.|$)`)

// ListChanges describes what the variant changes from base that the scaling code does not
// hold, one line each. Without those changes, the code does not give the simulated result.
func ListChanges(base, variant *scenarios.Variant) (lines []string) {
	for _, d := range variant.ListDifferences(base) {
		location, isExported := locateSetting(&variant.Config, d.Path)
		// A default that follows a changed key, as pool follows threads, matters only if it can be deployed.
		if d.Before == d.After || isExported || exportedPath.MatchString(d.Path) || location == "" && !d.IsGiven && !d.WasGiven {
			continue
		}
		line := fmt.Sprintf("%s: %s -> %s", d.Path, cmp.Or(d.Before, "not set"), cmp.Or(d.After, "not set"))
		if location != "" {
			line += " (" + location + ")"
		}
		lines = append(lines, line)
	}
	return lines
}

// locateSetting returns where the key at path is set, if that is known, or else whether it needs no separate change.
func locateSetting(config *sim.Config, path string) (location string, isExported bool) {
	for _, service := range config.Services {
		key, ok := strings.CutPrefix(path, scenarios.Path("service", service.Name)+".")
		if !ok {
			continue
		}
		switch key, _, _ = strings.Cut(key, "."); key {
		case "tasks", "min_tasks", "max_tasks", "policies":
			if len(service.Policies) == 0 {
				return "ECS service", false
			}
			return "", true
		case "scaling", "traffic", "slo":
			return "", true
		}
		return settingLocations[key], false
	}
	return "", false
}

// describeTasks states the task that a service's counts and thresholds were simulated for.
func describeTasks(service *sim.Service) string {
	return fmt.Sprintf("%s was simulated with cpu=%d, memory=%d, workers=%d, threads=%d and pool=%d.",
		service.Name, service.CPU, service.Memory.Limit, service.Workers, service.Threads, service.Pool)
}
