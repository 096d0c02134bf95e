// Command rig records real Puma servers on loopback: one under open-loop load (record.sh), or a
// fleet behind HAProxy under a scaling policy (record_fleet.sh). Those scripts drive it.
package main

import (
	"encoding/json"
	"log"
	"os"
	"strconv"
)

func main() {
	log.SetFlags(0)
	switch a := os.Args[1:]; {
	case len(a) == 5 && a[0] == "generate":
		generateInputs(a[1], a[2], a[3], a[4])
	case len(a) >= 4 && a[0] == "replay":
		replayArrivals(a[1], must(strconv.Atoi(a[2])), a[3:])
	case len(a) == 3 && a[0] == "configure-fleet":
		configureFleet(loadFleetConfig(a[1], a[2]))
	case len(a) == 4 && a[0] == "run-fleet":
		runFleet(loadFleetConfig(a[1], a[2]), must(strconv.ParseUint(a[3], 10, 64)))
	default:
		log.Fatal("usage: rig generate CASES.json OVERHEADS.json NAME DIR | replay DIR PORT PID... | " +
			"configure-fleet SCENARIO VARIANT | run-fleet SCENARIO VARIANT SEED")
	}
}

func exitOnError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	exitOnError(err)
	return v
}

func writeJSON(path string, v any) {
	exitOnError(os.WriteFile(path, append(must(json.Marshal(v)), '\n'), 0o644))
}

func readJSON(path string, v any) {
	exitOnError(json.Unmarshal(must(os.ReadFile(path)), v))
}
