package main

import (
	"fmt"
	"os"
)

// machineTicks is the CPU time of all cores since the machine booted, in clock ticks.
type machineTicks struct{ idle, total float64 }

func readMachineTicks() machineTicks {
	var user, nice, system, idle, ioWait, irq, softIRQ, steal float64
	must(fmt.Sscanf(string(must(os.ReadFile("/proc/stat"))), "cpu %f %f %f %f %f %f %f %f",
		&user, &nice, &system, &idle, &ioWait, &irq, &softIRQ, &steal))
	return machineTicks{idle + ioWait, user + nice + system + idle + ioWait + irq + softIRQ + steal}
}

// printIdleShare prints the share of the machine's CPU time that has been idle since before.
func printIdleShare(before machineTicks) {
	after := readMachineTicks()
	fmt.Printf("machine idle: %.0f%%\n", 100*(after.idle-before.idle)/(after.total-before.total))
}
