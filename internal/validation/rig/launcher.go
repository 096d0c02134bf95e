package main

import (
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"
)

// launcher is the client of launcher.rb, which runs one Puma server for each task.
type launcher struct {
	command *exec.Cmd
	input   io.WriteCloser
	ports   sync.Map // task ID to port, once the server has booted
}

func startLauncher() *launcher {
	l := &launcher{command: exec.Command("bundle", "exec", "ruby", "launcher.rb")}
	l.command.Stderr = os.Stderr
	l.input = must(l.command.StdinPipe())
	output := must(l.command.StdoutPipe())
	exitOnError(l.command.Start())
	go func() {
		for {
			var id, port int
			if _, err := fmt.Fscanln(output, &id, &port); err != nil {
				return
			}
			l.ports.Store(id, port)
		}
	}()
	return l
}

func (l *launcher) startServer(id int) { must(fmt.Fprintln(l.input, "start", id)) }
func (l *launcher) killServer(id int)  { must(fmt.Fprintln(l.input, "kill", id)) }

// killAll kills every server and waits for launcher.rb to exit.
func (l *launcher) killAll() {
	exitOnError(l.input.Close())
	exitOnError(l.command.Wait())
}

// waitForPort returns the port of a task's server. It exits if the server has not booted within timeout.
func (l *launcher) waitForPort(id int, timeout time.Duration) int {
	for deadline := time.Now().Add(timeout); ; time.Sleep(10 * time.Millisecond) {
		if port, ok := l.ports.Load(id); ok {
			return port.(int)
		}
		if time.Now().After(deadline) {
			log.Fatalf("the Puma of task %d did not boot in time", id)
		}
	}
}

// readTaskCPU returns the CPU time of a task's workers since they booted, in real time.
func readTaskCPU(id int) (total time.Duration) {
	for _, path := range must(filepath.Glob(fmt.Sprintf("task-%d-*.cpu", id))) {
		milliseconds := math.Float64frombits(binary.LittleEndian.Uint64(must(os.ReadFile(path))))
		total += time.Duration(milliseconds * float64(time.Millisecond))
	}
	return total
}
