// Command bench times ecssim as a whole process, beside a program specialised to
// the fleet model and beside SimPy. Run it from the repository's root:
//
//	go run ./internal/bench [-traffic FILE]
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

const (
	rounds           = 5
	benchDirectory   = "internal/bench/"
	fleetScenario    = benchDirectory + "scenarios/fleet.toml"
	defaultsScenario = benchDirectory + "scenarios/defaults.toml"
	workersScenario  = benchDirectory + "scenarios/workers.toml"
)

type benchmarkCase struct {
	name    string
	command []string
}

func main() {
	traffic := flag.String("traffic", "", "also run this traffic file, under target tracking")
	python := flag.String("python", "/usr/bin/python3", "a Python that has SimPy")
	flag.Parse()
	log.SetFlags(0)
	if err := runBenchmarks(*traffic, *python); err != nil {
		log.Fatal(err)
	}
}

func runBenchmarks(traffic, python string) error {
	directory, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(directory)
	if out, err := exec.Command("go", "build", "-o", directory, "./cmd/ecssim", "./"+benchDirectory+"floor").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	all := listCases(directory, traffic)
	if exec.Command(python, "-c", "import simpy").Run() == nil {
		all = append(all, benchmarkCase{"SimPy, fleet", []string{python, benchDirectory + "fleet_simpy.py", "60"}})
	} else {
		log.Printf("%s has no SimPy, so it is left out", python)
	}

	// Each round runs every program once, so that machine load affects all of them equally.
	speeds := make([][]float64, len(all))
	for range rounds {
		for i, c := range all {
			speed, err := measureSpeed(c.command)
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			speeds[i] = append(speeds[i], speed)
		}
	}
	median := func(i int) float64 { return slices.Sorted(slices.Values(speeds[i]))[rounds/2] }
	fmt.Println("| Program and model | Million requests a CPU-second | Of the floor |\n|---|--:|--:|")
	for i, c := range all {
		fmt.Printf("| %s | %.3g | %.3g |\n", c.name, median(i)/1e6, median(i)/median(0))
	}
	return nil
}

func listCases(directory, traffic string) []benchmarkCase {
	ecssim := func(name, file string, set ...string) benchmarkCase {
		command := []string{filepath.Join(directory, "ecssim"), "run", file, "--runs", "1", "--json"}
		for _, s := range set {
			command = append(command, "--set", s)
		}
		return benchmarkCase{"ecssim, " + name, command}
	}
	all := []benchmarkCase{
		{"Floor, fleet", []string{filepath.Join(directory, "floor"), "7200"}},
		ecssim("fleet", fleetScenario),
		ecssim("one endpoint on the default stack", defaultsScenario),
		ecssim("4 workers on 2 vCPUs, three endpoints of 2 queries", workersScenario),
		ecssim("fleet at four times the traffic", fleetScenario, "service.app.traffic.scale=4", "duration=20m"),
		ecssim("fleet of 800 tasks", fleetScenario, "service.app.max_tasks=800", "service.app.min_tasks=800",
			"service.app.traffic.scale=20", "duration=3m"),
	}
	if traffic != "" {
		all = append(all, ecssim("a traffic file, target tracking", fleetScenario, "service.app.traffic.file="+traffic, "duration=",
			"service.app.min_tasks=2", "service.app.max_tasks=200", "service.app.policies=cpu",
			"policy.cpu={type=target_tracking,metric=cpu,target=40}"))
	}
	return all
}

// measureSpeed runs a command and returns its requests per second of user and system time.
func measureSpeed(command []string) (float64, error) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return 0, err
	}
	var output struct {
		Requests float64 // of the floor and SimPy
		Variants []struct {
			Services map[string]struct{ Requests float64 }
		}
	}
	if err := json.Unmarshal(out, &output); err != nil {
		return 0, err
	}
	for _, v := range output.Variants {
		output.Requests += v.Services["app"].Requests
	}
	return output.Requests / (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), nil
}
