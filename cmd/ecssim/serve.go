package main

import (
	"fmt"

	"github.com/cli/browser"
	"github.com/spf13/cobra"

	"github.com/ecssim/ecssim/internal/redact"
	"github.com/ecssim/ecssim/internal/server"
	"github.com/ecssim/ecssim/scenarios"
)

// defaultPort is fixed, so that a bookmarked what-if works after a restart.
const defaultPort = 8642

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve FILE",
		Short: `Answer "what if?" on a live page`,
		Long: `Opens a page with controls for the scenario's keys. Each change is simulated and
drawn over the file's own result. Saving the file updates the page. The server
listens on loopback only, writes no file, and runs until Ctrl-C.`,
		Example: `  ecssim serve peak.toml
  ecssim serve peak.toml --port 0 --no-open`,
		Args:              requireOneScenario,
		ValidArgsFunction: cobra.FixedCompletions([]string{"toml"}, cobra.ShellCompDirectiveFilterFileExt),
	}
	port := cmd.Flags().Uint16("port", defaultPort, "listen on port `N`; 0 picks a free one")
	skipsBrowser := cmd.Flags().Bool("no-open", false, "print the address without opening a browser")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		liveServer, err := server.New(cmd.Context(), args[0], func(loaded []*scenarios.Scenario, settings []string) *redact.Redactor {
			flags := scenarioFlags{Options: scenarios.Options{Set: settings}, cmd: cmd}
			for _, scenario := range loaded {
				flags.recordInputs(scenario)
			}
			return flags.newRedactor()
		})
		if err != nil {
			return err
		}
		listener, err := server.Listen(*port)
		if err != nil && !cmd.Flags().Changed("port") {
			listener, err = server.Listen(0)
		}
		if err != nil {
			return fmt.Errorf("%w; give another --port, or 0 for a free one", err)
		}
		address := fmt.Sprintf("http://%s/", listener.Addr())
		fmt.Fprintln(cmd.OutOrStdout(), address)
		printWarning(cmd, "serving %s; Ctrl-C stops", args[0])
		if !*skipsBrowser {
			browser.Stdout, browser.Stderr = nil, nil
			go func() { // some launchers return only when the browser exits
				if err := browser.OpenURL(address); err != nil {
					printWarning(cmd, "could not open a browser (%v); open the address yourself", err)
				}
			}()
		}
		return liveServer.Serve(cmd.Context(), listener)
	}
	return cmd
}
