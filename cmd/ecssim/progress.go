package main

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/ecssim/ecssim/internal/parallel"
)

// progressDelay is how long a computation runs before its progress bar appears, so that a short one does not flicker.
const progressDelay = 500 * time.Millisecond

// runWithProgress calls compute while drawing a progress bar on standard error.
// If that is not a terminal, compute receives nil.
func runWithProgress[R any](cmd *cobra.Command, label string, compute func(parallel.Progress) (R, error)) (R, error) {
	stderr, isFile := cmd.ErrOrStderr().(*os.File)
	if !isFile || !term.IsTerminal(int(stderr.Fd())) {
		return compute(nil)
	}
	var bar *progressbar.ProgressBar
	start := time.Now()
	result, err := compute(func(completed, total int) {
		if time.Since(start) < progressDelay {
			return
		}
		if bar == nil {
			bar = progressbar.NewOptions(total,
				progressbar.OptionSetWriter(stderr),
				progressbar.OptionSetDescription(label),
				progressbar.OptionSetWidth(30),
				progressbar.OptionThrottle(100*time.Millisecond),
				progressbar.OptionClearOnFinish())
		}
		if total != bar.GetMax() {
			bar.ChangeMax(total)
		}
		bar.Set(completed)
	})
	if bar != nil {
		bar.Finish()
	}
	return result, err
}
