package rails

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/rails/ruby"
)

// Container is what a task definition gives a container. The text of an unknown value is its known part.
type Container struct {
	EntryPoint, Command []ruby.Value
	Environment         map[string]ruby.Value
	// IncompleteReason says why other variables may be set too; it is empty if none is.
	IncompleteReason string
	CPUUnits         int
}

// Process is how a container runs the application. A value is nil if it does not apply or no file gives it.
// Counts and durations, in seconds, are Integers. No value holds a variable's text, except the names of queues.
type Process struct {
	Program                            Program // empty if unknown
	Workers, Threads, Pool             ruby.Value
	ExtraConnections                   ruby.Value // of each worker, outside Pool
	ShutdownTimeout, PersistentTimeout ruby.Value
	KeepAlive                          ruby.Value // a Bool
	PumaVersion, RailsVersion          ruby.Value
	Adapter                            ruby.Value // of the primary database; one of knownAdapters
	Queues                             []string   // in strict priority order
	QueueOrigin                        ruby.Value // has the sources and the reason of Queues
	Notes                              []string   // each has one %s, for the names of services
}

// resolver holds the state of one call to Resolve.
type resolver struct {
	*Application
	Process
	invocation      // the one that runs
	container       Container
	scriptVariables map[string]ruby.Value
	invocations     []invocation
	wordCount       int
	railsEnv        ruby.Value
}

func (a *Application) newResolver(container Container) *resolver {
	if a.image == nil {
		a.image = a.readImage()
	}
	r := &resolver{Application: a, container: container, scriptVariables: map[string]ruby.Value{}}
	words := slices.Concat(container.EntryPoint, container.Command)
	if container.EntryPoint == nil { // an entry point in the task definition also discards the image's command
		words = slices.Concat(r.image.entryPoint, container.Command)
		if container.Command == nil {
			words = slices.Concat(words, r.image.command)
		}
	}
	r.scanCommand(words, 0)
	return r
}

// ListPrograms returns the programs that the container's command may start.
func (a *Application) ListPrograms(container Container) (programs []Program) {
	for _, found := range a.newResolver(container).invocations {
		programs = append(programs, found.program)
	}
	return programs
}

// FindJobRunner returns the program whose configuration file the application has, or "".
func (a *Application) FindJobRunner() Program {
	switch {
	case a.findFile("config/sidekiq.yml", "config/sidekiq.yml.erb") != nil:
		return Sidekiq
	case a.findFile("config/queue.yml", "config/solid_queue.yml") != nil:
		return SolidQueue
	}
	return ""
}

// Resolve applies each program's precedence to the container's command, its environment and the application's files.
func (a *Application) Resolve(container Container, isWorker bool) Process {
	r := a.newResolver(container)
	programReason := r.selectInvocation(isWorker)
	r.Program, r.railsEnv = r.program, r.findRailsEnv()
	switch r.Program {
	case Puma:
		r.readPuma()
	case Passenger:
		r.readPassenger()
	case Unicorn, Pitchfork:
		r.readForkingServer()
	case Sidekiq:
		r.readSidekiq()
	case SolidQueue:
		r.readSolidQueue()
	case GoodJob:
		r.readGoodJob()
	case Shoryuken:
		r.Workers, r.Threads = r.newDefault(1), r.getFlag("-c", "--concurrency").Or(r.readYAML(r.findConfigFile(r.getFlag("-C", "--config"))).getValue("concurrency"), r.newDefault(25))
	case Resque, DelayedJob:
		r.Workers, r.Threads = r.getFlag("-n", "--number_of_workers").Or(r.newDefault(1)), r.newDefault(1)
	case "":
		r.Threads, programReason = r.getVariable("RAILS_MAX_THREADS"), "its command starts no job runner that ecssim knows"
		if !a.HasFiles() && container.Command == nil && container.EntryPoint == nil {
			programReason = ""
		}
	default:
		r.addNote("Not modelled: " + string(r.Program) + ", the server of %s. It is simulated as Puma.")
		r.Workers = ruby.NewUnknown("the server is " + string(r.Program))
		r.Threads = r.Workers
	}
	for _, v := range []*ruby.Value{&r.Workers, &r.Threads, &r.ShutdownTimeout, &r.PersistentTimeout} {
		if *v = convertToCount(*v); v.Kind != ruby.Nil {
			*v = v.Assume(programReason)
		}
	}
	r.QueueOrigin = r.QueueOrigin.Assume(programReason)
	r.RailsVersion = a.findGemVersion("activerecord", "rails", "railties")
	r.readDatabase()
	return r.Process
}

// selectInvocation chooses the program of the service's kind, and returns why the choice is only assumed, or "".
func (r *resolver) selectInvocation(isWorker bool) (reason string) {
	candidates := slices.DeleteFunc(r.invocations, func(found invocation) bool { return found.program.RunsJobs() != isWorker })
	command := slices.Concat(r.container.EntryPoint, r.container.Command)
	switch i := slices.IndexFunc(command, func(word ruby.Value) bool { return word.Kind == ruby.Unknown }); {
	case len(candidates) > 0:
		// The container's own command follows its entry point, so it is the last.
		r.invocation = candidates[len(candidates)-1]
		if i := slices.IndexFunc(candidates, func(found invocation) bool { return found.program == r.FindJobRunner() }); i >= 0 && command == nil {
			r.invocation = candidates[i]
		}
		if len(candidates) > 1 {
			reason = "its command or script can start a server or job runner in several ways"
		}
	case isWorker && (command == nil || i >= 0):
		r.program, reason = r.FindJobRunner(), "the files do not show its command"
	case !isWorker:
		if r.program = railsServer; r.HasFiles() && (command != nil || r.image.command != nil) {
			reason = "its command starts no server that ecssim knows"
		} else if len(r.listServers()) > 1 {
			reason = "the files do not show its command, and Gemfile.lock has several servers"
		}
	}
	if r.program == railsServer {
		r.program = r.findServer()
		r.arguments = keepFlags(r.invocation, "-e", "--environment") // rails server's -c and -C are not the server's
	}
	return reason
}

func keepFlags(v invocation, names ...string) []ruby.Value {
	if values := v.listFlagValues(names...); values != nil {
		return []ruby.Value{ruby.NewString(names[0]), values[len(values)-1]}
	}
	return nil
}

// findServer returns the server that `rails server` starts.
func (r *resolver) findServer() Program {
	if program := programsByWord[r.getFlag("-u", "--using").Text]; program != "" && !program.RunsJobs() {
		return program
	}
	return append(r.listServers(), Puma)[0]
}

// listServers returns the servers in Gemfile.lock, in the order in which Rack prefers them.
func (a *Application) listServers() (servers []Program) {
	for _, gem := range []string{"puma", "falcon", "thin", "passenger", "unicorn", "pitchfork"} {
		if a.findGemVersion(gem).Kind != ruby.Nil {
			servers = append(servers, programsByWord[gem])
		}
	}
	return servers
}

// findRailsEnv returns the environment's name. It is production unless the files give another.
func (r *resolver) findRailsEnv() ruby.Value {
	v := r.getFlag("-e", "-E", "--environment").Or(r.getVariable("RAILS_ENV"), r.getVariable("RACK_ENV"))
	if v.Kind == ruby.Unknown {
		return ruby.NewString("production").Assume(v.Reason + ", and is taken as production")
	} else if v.Text == "" || v.Text == "development" && r.container.Environment["RAILS_ENV"].Kind == ruby.Nil { // a development image
		return ruby.NewString("production")
	}
	return ruby.NewString(v.Text)
}

// environmentFiles can set variables as the application boots: through dotenv, Figaro or an assignment to ENV.
var environmentFiles = []string{".env", ".env.production", "config/application.yml", "config/boot.rb", "config/application.rb", "config/puma.rb"}

// getVariable returns a variable of the program's environment, or nil.
func (r *resolver) getVariable(name string) ruby.Value {
	for _, variables := range []map[string]ruby.Value{r.assignments, r.scriptVariables, r.container.Environment} {
		if v, ok := variables[name]; ok {
			return v
		}
	}
	v := r.image.getVariable(name)
	if r.container.IncompleteReason != "" {
		return v.Assume(name + " may be set " + r.container.IncompleteReason)
	}
	for _, path := range environmentFiles {
		if file := r.findFile(path); file != nil && v.Kind == ruby.Nil && strings.Contains(file.text, name) {
			pattern := fmt.Sprintf(`(?m)^[ \t]*((export )?%s(=|: )|ENV\[["']%[1]s["']\] *(\|\|)?=[^=])`, regexp.QuoteMeta(strings.ToValidUTF8(name, "?")))
			if match := regexp.MustCompile(pattern).FindStringIndex(file.text); match != nil {
				return v.Assume(name + " may be set by " + file.formatLocation(match[0]))
			}
		}
	}
	return v
}

func (r *resolver) newRubyContext(file *sourceFile) ruby.Context {
	return ruby.Context{File: file.name, RailsEnv: r.railsEnv, ProcessorCount: r.countProcessors(), IsSidekiq: r.Program == Sidekiq, GetVariable: func(name string) ruby.Value {
		v := r.getVariable(name)
		if name == "RAILS_ENV" {
			return r.railsEnv
		} else if name == "RACK_ENV" && v.Kind == ruby.Nil {
			return r.railsEnv.Assume("RACK_ENV is not set, and is taken to equal RAILS_ENV")
		}
		return v
	}}
}

// countProcessors assumes one for each vCPU. ECS sets the quota on the parent of the container's cgroup, so Ruby may see more.
func (r *resolver) countProcessors() ruby.Value {
	return ruby.NewInteger((r.container.CPUUnits + 1023) / 1024).Assume("the processor count is taken as one for each vCPU, though Ruby may see the host's")
}

// newDefault returns a default of the program.
func (r *resolver) newDefault(n int) ruby.Value {
	return ruby.NewInteger(n, string(r.Program)+"'s default")
}

const noFilesReason = "the application's config directory is not among the files"

// findConfigFile returns the file that flag names, or without one the first of defaultPaths. It returns an unknown
// value if that file cannot be read; with neither a file nor a reason, the program has no configuration file.
func (r *resolver) findConfigFile(flag ruby.Value, defaultPaths ...string) (*sourceFile, ruby.Value) {
	switch {
	case flag.Kind == ruby.Unknown:
		return nil, flag
	case flag.Text == "-" || flag.Kind == ruby.Nil && defaultPaths == nil:
		return nil, ruby.Value{}
	case !r.HasFiles():
		return nil, ruby.Value{Reason: noFilesReason}
	case flag.Kind == ruby.Nil:
		return r.findFile(defaultPaths...), flag
	}
	if file := r.findContainerFile(flag.Text); file != nil {
		return file, ruby.Value{Reason: flag.Reason}
	}
	return nil, ruby.NewUnknown("the configuration file that " + cmp.Or(slices.Concat(flag.Sources, []string{"the command"})...) + " names is not in the repository")
}

// findRubySetting returns the value that one of the application's Ruby files assigns to an attribute, or nil.
func (r *resolver) findRubySetting(attribute string, paths ...string) (v ruby.Value) {
	if !r.HasFiles() {
		return v.Assume(noFilesReason)
	}
	pattern := regexp.MustCompile(`(?m)^[^#\n]*` + attribute + `[ \t]*=[ \t]*(.*)`)
	for _, path := range paths {
		if file := r.findFile(path); file != nil {
			if match := pattern.FindStringSubmatchIndex(file.text); match != nil {
				v = ruby.EvaluateExpression(file.text[match[2]:match[3]], 1+strings.Count(file.text[:match[0]], "\n"), r.newRubyContext(file))
			}
		}
	}
	return v
}

func (r *resolver) addNote(template string) { r.Notes = append(r.Notes, template) }

// maxCount is above every valid count of processes, threads or connections, and every timeout in seconds.
const maxCount = 65535

// convertToCount converts a value to an Integer from 0 to maxCount. Nil stays nil, and no text is kept.
func convertToCount(v ruby.Value) ruby.Value {
	if n, ok := v.ParseInteger(); ok && n >= 0 && n <= maxCount {
		return ruby.NewInteger(n).DeriveFrom(v)
	} else if v.Kind == ruby.Nil || v.Kind == ruby.Unknown {
		return ruby.Value{Kind: v.Kind, Reason: v.Reason}
	}
	return ruby.NewUnknown(fmt.Sprintf("the value of %s is not an integer from 0 to %d", strings.Join(v.Sources, ", "), maxCount))
}
