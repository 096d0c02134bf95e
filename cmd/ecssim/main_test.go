package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/ecssim/ecssim/internal/redact"
	"github.com/ecssim/ecssim/internal/report"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"ecssim": main}) }

// scriptCommands adds "exits STATUS PROGRAM ARGS...", which requires exactly that exit status.
var scriptCommands = map[string]func(*testscript.TestScript, bool, []string){
	"exits": func(ts *testscript.TestScript, _ bool, args []string) {
		status := 0
		if err, exit := ts.Exec(args[1], args[2:]...), new(exec.ExitError); errors.As(err, &exit) {
			status = exit.ExitCode()
		} else {
			ts.Check(err)
		}
		if strconv.Itoa(status) != args[0] {
			ts.Fatalf("exit status %d, expected %s", status, args[0])
		}
	},
}

// TestScripts runs testdata/*.txtar.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", Cmds: scriptCommands})
}

func TestEveryHelpHasAnExampleAndFits(t *testing.T) {
	names := []string{""}
	for _, cmd := range newRootCommand().Commands() {
		names = append(names, cmd.Name())
	}
	for _, name := range names {
		var help bytes.Buffer
		if status := execute(t.Context(), strings.Fields(name+" --help"), &help, io.Discard); status != exitSuccess {
			t.Errorf("%s --help: exit status %d", name, status)
		}
		if _, example, _ := strings.Cut(help.String(), "Examples:"); !strings.Contains(example, "ecssim "+name) {
			t.Errorf("%s --help has no example", name)
		}
		for line := range strings.SplitSeq(help.String(), "\n") {
			if len(line) > 80 && name != "completion" { // cobra writes that one
				t.Errorf("%s --help is too wide: %s", name, line)
			}
		}
	}
}

func TestInterruptedRunExits130(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "long.toml")
	os.WriteFile(path, []byte("duration = '7d'\nservice.app = { tasks = 20, traffic.rate = 400, endpoint.page.cpu = '10ms' }"), 0o666)
	ctx, interrupt := context.WithCancel(t.Context())
	time.AfterFunc(50*time.Millisecond, interrupt)
	var stdout bytes.Buffer
	status := execute(ctx, []string{"run", path, "--out", dir}, &stdout, io.Discard)
	if left, _ := os.ReadDir(dir); status != exitInterrupted || stdout.Len() > 0 || len(left) != 1 {
		t.Errorf("exit status %d, output %q, files %v", status, &stdout, left)
	}
}

// skipFileRendering makes commands write empty files, since drawing images takes longer than most simulations.
func skipFileRendering(t *testing.T) {
	original := renderFile
	renderFile = func(report.File, io.Writer, *redact.Redactor) error { return nil }
	t.Cleanup(func() { renderFile = original })
}
