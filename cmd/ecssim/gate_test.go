package main

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestGateScript runs scripts/gate on temporary git repositories, with a stub for gh.
func TestGateScript(t *testing.T) {
	for _, program := range []string{"bash", "git", "sed"} {
		if _, err := exec.LookPath(program); err != nil || runtime.GOOS == "windows" {
			t.Skipf("the script needs %s and a POSIX system", program)
		}
	}
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/gate",
		Cmds: scriptCommands,
		Setup: func(env *testscript.Env) error {
			env.Setenv("GATE", filepath.Join(root, "scripts", "gate"))
			env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
			env.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(env.WorkDir, "gitconfig"))
			return nil
		},
	})
}
