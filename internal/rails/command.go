package rails

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/rails/ruby"
)

// Program is a server or a job runner, as messages name it.
type Program string

// The programs whose settings are read.
const (
	Puma       Program = "Puma"
	Passenger  Program = "Passenger"
	Unicorn    Program = "Unicorn"
	Pitchfork  Program = "Pitchfork"
	Sidekiq    Program = "Sidekiq"
	SolidQueue Program = "Solid Queue"
	GoodJob    Program = "GoodJob"
	Shoryuken  Program = "Shoryuken"
	Resque     Program = "Resque"
	DelayedJob Program = "Delayed Job"

	railsServer Program = "rails server" // runs the server that Gemfile.lock has
)

// programsByWord identifies a program by the base name of a word of its command.
var programsByWord = map[string]Program{
	"puma": Puma, "pumactl": Puma, "passenger": Passenger, "unicorn": Unicorn, "unicorn_rails": Unicorn, "pitchfork": Pitchfork,
	"falcon": "Falcon", "thin": "Thin", "iodine": "Iodine", "itsi": "Itsi", "rackup": railsServer,
	"sidekiq": Sidekiq, "sidekiqswarm": Sidekiq, "jobs": SolidQueue, "solid_queue:start": SolidQueue, "good_job": GoodJob,
	"shoryuken": Shoryuken, "resque:work": Resque, "delayed_job": DelayedJob, "jobs:work": DelayedJob,
}

// RunsJobs reports whether the program is a job runner.
func (p Program) RunsJobs() bool {
	return slices.Contains([]Program{Sidekiq, SolidQueue, GoodJob, Shoryuken, Resque, DelayedJob}, p)
}

// Limits on the commands of one container, with those of its scripts.
const (
	maxWords       = 20_000
	bytesPerWord   = 16 // a script also counts by its size, because a comment is one word
	maxScriptDepth = 3
)

// invocation is one simple command that starts a program.
type invocation struct {
	program     Program
	arguments   []ruby.Value
	assignments map[string]ruby.Value // the variables before the command's name
}

var (
	shellWordPattern  = regexp.MustCompile(`#.*|[;&|\n]+|(?:"(?:[^"\\]|\\.)*"|'[^']*'|\$\([^)\n]*\)|\\.|[^\s;&|"'\\])+|\\\n`)
	shellVariable     = regexp.MustCompile(`\$(?:(\w+)|\{(\w+)(?::?-([^}$]*))?\}|.?)`)
	shellAssignment   = regexp.MustCompile(`(?s)^([A-Za-z_]\w*)=(.*)`)
	shellScriptHeader = regexp.MustCompile(`^#!.*sh\b`)
	// Commands that may mention a program without starting it.
	ignoredCommands = []string{"echo", "printf", "if", "elif", "[", "[[", "test", "case", "rm", "mkdir", "touch", "pkill", "grep", "cd"}
)

func removeQuotes(word string) string { return strings.NewReplacer(`"`, "", `'`, "").Replace(word) }

// scanCommand records the programs that a command starts, directly or through a shell or a script of the application.
func (r *resolver) scanCommand(words []ruby.Value, depth int) {
	if r.wordCount += len(words); len(words) == 0 || r.wordCount > maxWords || slices.Contains(ignoredCommands, words[0].Text) {
		return
	}
	assignments := map[string]ruby.Value{}
	for i, word := range words {
		name := filepath.Base(word.Text)
		program := programsByWord[name]
		if name == "rails" && i+1 < len(words) && (words[i+1].Text == "s" || words[i+1].Text == "server") {
			program = railsServer
		}
		switch match := shellAssignment.FindStringSubmatch(word.Text); {
		case match != nil && !strings.Contains(word.Text, " "):
			word.Text = match[2]
			assignments[match[1]] = word
		case word.Kind == ruby.Unknown:
		case strings.ContainsAny(word.Text, " \n"):
			r.scanScript(word.Text, func(int) []string { return word.Sources }, depth+1)
		case program != "" && (name != "jobs" || word.Text != name):
			r.invocations = append(r.invocations, invocation{program, words[i+1:], assignments})
			return
		case !strings.HasPrefix(name, "-"):
			if file := r.findScript(word.Text); file != nil {
				r.scanScript(file.text, func(line int) []string { return []string{fmt.Sprintf("%s:%d", file.name, line)} }, depth+1)
			}
		}
	}
	// A script's conditions are not evaluated, so it may or may not make an assignment.
	for name, v := range assignments {
		if previous := r.getVariable(name); previous.Kind != v.Kind || previous.Text != v.Text {
			r.scriptVariables[name] = v.Assume(cmp.Or(slices.Concat(v.Sources, []string{"a script"})...) + " may set " + name)
		}
	}
}

// findScript returns the application's shell script that a word of a command names, or nil.
func (r *resolver) findScript(word string) *sourceFile {
	name := filepath.Base(word)
	if extension := filepath.Ext(name); extension != "" && extension != ".sh" {
		return nil
	}
	// A Dockerfile often copies the script to a directory of PATH.
	file := cmp.Or(r.findContainerFile(word), r.findFile("bin/"+name, "docker/"+name, "script/"+name, "scripts/"+name, name+".sh"))
	if file == nil || !shellScriptHeader.MatchString(file.text) && filepath.Ext(file.name) != ".sh" {
		return nil
	}
	return file
}

// scanScript splits shell text into simple commands. GetSources returns the location of a line of it.
func (r *resolver) scanScript(text string, getSources func(line int) []string, depth int) {
	if r.wordCount += len(text) / bytesPerWord; depth > maxScriptDepth || r.wordCount > maxWords {
		return
	}
	var words []ruby.Value
	line := 1
	for _, word := range append(shellWordPattern.FindAllString(text, -1), ";") {
		switch {
		case r.wordCount > maxWords:
			return
		case word[0] == '#' || word == "\\\n":
		case strings.IndexByte(";&|\n", word[0]) >= 0:
			r.scanCommand(words, depth)
			words = nil
		default:
			words = append(words, r.expandWord(ruby.NewString(word, getSources(line)...)))
		}
		line += strings.Count(word, "\n")
	}
}

// expandWord substitutes $NAME, ${NAME} and ${NAME:-default}. Any other expansion makes the word unknown.
func (r *resolver) expandWord(word ruby.Value) ruby.Value {
	text := shellVariable.ReplaceAllStringFunc(removeQuotes(word.Text), func(expansion string) string {
		match := shellVariable.FindStringSubmatch(expansion)
		v := ruby.NewUnknown("the shell computes a value at " + strings.Join(word.Sources, ", "))
		if name := match[1] + match[2]; name != "" {
			v = r.getVariable(name)
		}
		if v.Kind == ruby.Unknown || len(v.Text) > maxVariableLength {
			word.Kind, word.Reason = ruby.Unknown, cmp.Or(v.Reason, "a variable of the command is too long")
			return "?"
		}
		word = word.DeriveFrom(v)
		return cmp.Or(v.Text, match[3])
	})
	word.Text = text
	return word
}

// maxVariableLength, in bytes, keeps repeated expansion from growing without bound.
const maxVariableLength = 1000

// listFlagValues returns the values of a flag, written as `-c 5`, `-c5`, `--concurrency 5` or `--concurrency=5`.
func (v invocation) listFlagValues(names ...string) (values []ruby.Value) {
	for i, word := range v.arguments {
		for _, name := range names {
			text, isLong := strings.CutPrefix(word.Text, name+"=")
			if !isLong && len(name) == 2 {
				text = strings.TrimPrefix(word.Text, name)
			}
			if word.Text == name && i+1 < len(v.arguments) {
				values = append(values, v.arguments[i+1])
			} else if text != word.Text {
				word.Text = text
				values = append(values, word)
			}
		}
	}
	return values
}

// getFlag returns the last value of a flag, or nil.
func (v invocation) getFlag(names ...string) (last ruby.Value) {
	if values := v.listFlagValues(names...); values != nil {
		return values[len(values)-1]
	}
	for i, word := range v.arguments {
		if word.Kind == ruby.Unknown && (i == 0 || !strings.HasPrefix(v.arguments[i-1].Text, "-")) && !strings.HasPrefix(word.Text, "-") {
			last.Reason = word.Reason // it may be the flag
		}
	}
	return last
}
