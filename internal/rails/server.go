package rails

import (
	"regexp"
	"strings"

	"github.com/ecssim/ecssim/internal/rails/ruby"
)

// readPuma applies Puma's precedence: flags, then the configuration file, then Puma's own variables.
func (r *resolver) readPuma() {
	const solidQueuePlugin = "plugin solid_queue"
	settings := map[string]ruby.Value{
		"workers":            r.getVariable("WEB_CONCURRENCY").Or(r.newDefault(1)),
		"threads":            r.getVariable("PUMA_MAX_THREADS").Or(r.getVariable("MAX_THREADS"), r.newDefault(5)),
		"persistent_timeout": {},
		"enable_keep_alives": {},
		solidQueuePlugin:     {},
	}
	if r.isGemOlder("puma", 5, 0) {
		settings["workers"], settings["threads"] = r.newDefault(1), r.newDefault(16)
	} else if !r.isGemOlder("puma", 7, 0) {
		settings["persistent_timeout"] = r.getVariable("PUMA_PERSISTENT_TIMEOUT")
	}
	file, missing := r.findConfigFile(r.getFlag("-C", "--config", "-F", "--config-file"), "config/puma/"+r.railsEnv.Text+".rb", "config/puma.rb")
	switch {
	case file != nil:
		settings = ruby.EvaluateSettings(file.text, r.newRubyContext(file), settings)
	case !r.HasFiles(): // as in the puma.rb that Rails generates
		settings["workers"] = r.getVariable("WEB_CONCURRENCY").Or(missing)
		settings["threads"] = r.getVariable("RAILS_MAX_THREADS").Or(r.getVariable("PUMA_MAX_THREADS"), r.getVariable("MAX_THREADS"), missing)
		missing = ruby.Value{}
	}
	threadsFlag := r.getFlag("-t", "--threads")
	threadsFlag.Text = threadsFlag.Text[strings.IndexByte(threadsFlag.Text, ':')+1:] // MIN:MAX
	r.Threads = threadsFlag.Or(missing, settings["threads"])
	r.Workers = r.getFlag("-w", "--workers").Or(missing, settings["workers"])
	if r.Workers.Text == "auto" {
		r.Workers = r.countProcessors().DeriveFrom(r.Workers)
	}
	r.PersistentTimeout, r.PumaVersion = settings["persistent_timeout"], r.findGemVersion("puma")
	// Puma has the setting from 6.5. The text of a value other than a Bool is not kept, since it may be a secret.
	if r.KeepAlive = settings["enable_keep_alives"]; r.KeepAlive.Kind != ruby.Bool && r.KeepAlive.Kind != ruby.Unknown || r.isGemOlder("puma", 6, 5) {
		r.KeepAlive = ruby.Value{}
	}
	if settings[solidQueuePlugin].Kind == ruby.Bool {
		r.addNote("Not modelled: the Solid Queue processes that Puma's plugin starts in the tasks of %s.")
	}
}

var passengerPoolSize = regexp.MustCompile(`"max_pool_size"\s*:\s*"?(\d+)`)

// readPassenger applies Passenger Standalone's precedence: flags, then variables, then Passengerfile.json.
func (r *resolver) readPassenger() {
	configured := r.newDefault(6).Assume("an nginx template or the container's image may set Passenger's max_pool_size")
	if file := r.findFile("Passengerfile.json"); file != nil {
		if match := passengerPoolSize.FindStringSubmatchIndex(file.text); match != nil {
			configured = ruby.NewString(file.text[match[2]:match[3]], file.formatLocation(match[0]))
		}
	}
	r.Workers = r.getFlag("--max-pool-size").Or(r.getVariable("PASSENGER_MAX_POOL_SIZE"), configured)
	r.setSingleThreaded()
}

// readForkingServer reads Unicorn or Pitchfork. Only Pitchfork has a default configuration file.
func (r *resolver) readForkingServer() {
	const setting = "worker_processes"
	var defaultPaths []string
	if r.Program == Pitchfork {
		defaultPaths = []string{"config/pitchfork.rb"}
	}
	flag := r.getFlag("-c", "--config-file")
	if r.invocation.arguments == nil && r.findFile("config/unicorn.rb") != nil {
		flag = ruby.NewString("config/unicorn.rb").Assume("the command does not name Unicorn's configuration file")
	}
	file, missing := r.findConfigFile(flag, defaultPaths...)
	r.Workers = missing.Or(r.newDefault(1))
	if file != nil {
		r.Workers = missing.Or(ruby.EvaluateSettings(file.text, r.newRubyContext(file), map[string]ruby.Value{setting: r.newDefault(1)})[setting])
	} else if !r.HasFiles() {
		r.Workers = r.getVariable("WEB_CONCURRENCY").Or(r.newDefault(1)).Assume(noFilesReason)
	}
	r.setSingleThreaded()
}

func (r *resolver) setSingleThreaded() {
	r.Threads = ruby.NewInteger(1, string(r.Program)+" has one thread in each process")
	r.addNote("Assumed: " + string(r.Program) + ", the server of %s, behaves as Puma workers of one thread that share a queue.")
}
