package ecspresso

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime/metrics"
	"syscall"
	"time"

	"github.com/google/go-jsonnet"
	"github.com/google/go-jsonnet/ast"
)

// Jsonnet is evaluated in a second process of the same executable. The library cannot be interrupted, and one
// call such as std.range(0, 2e9) exhausts the memory or the stack, from which a Go process cannot recover.
// The worker opens no file: it asks its parent for each import and native function.

const (
	maxJsonnetStack  = 500 // frames; Jsonnet's own default
	maxJsonnetMemory = 512 << 20

	// workerArgument, as the only argument, makes the executable a worker.
	workerArgument = "--jsonnet-worker"
)

// message is a request or a reply, in either direction.
//
// The parent sends the expression Text, which belongs to the file Path. The worker then requests
// any number of imports (Path) and native functions (Function), and ends with Text or Error.
type message struct {
	Path, Function, Text, Error string
	Arguments                   []string
	Variables                   map[string]string
}

// workerProcess is the parent's handle on the worker.
type workerProcess struct {
	command *exec.Cmd
	kill    context.CancelFunc
	encoder *gob.Encoder
	decoder *gob.Decoder
}

func startWorker(ctx context.Context) (*workerProcess, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	ctx, kill := context.WithCancel(ctx)
	command := exec.CommandContext(ctx, executable, workerArgument)
	input, inputErr := command.StdinPipe()
	output, outputErr := command.StdoutPipe()
	if err := cmp.Or(inputErr, outputErr, command.Start()); err != nil {
		kill()
		return nil, err
	}
	return &workerProcess{command, kill, gob.NewEncoder(input), gob.NewDecoder(output)}, nil
}

// exchangeMessages sends a message and returns the next one. It fails if the worker has ended.
func (w *workerProcess) exchangeMessages(sent message) (received message, err error) {
	if err = w.encoder.Encode(sent); err == nil {
		err = w.decoder.Decode(&received)
	}
	return received, err
}

// stopProcess ends the process, if there is one.
func (w *workerProcess) stopProcess() {
	if w != nil {
		w.kill()
		w.command.Wait()
	}
}

// init runs the worker, so that every executable that imports this package is one, tests included.
func init() {
	if len(os.Args) != 2 || os.Args[1] != workerArgument {
		return
	}
	signal.Ignore(os.Interrupt, syscall.SIGTERM) // the parent handles them
	w := &worker{received: make(chan message), encoder: gob.NewEncoder(os.Stdout)}
	go exitAtMemoryLimit()
	go w.receiveMessages()
	for path := ""; ; {
		request := <-w.received
		if request.Path != path {
			path = request.Path
			w.resetVM(request.Variables)
		}
		output, err := w.vm.EvaluateAnonymousSnippet("", request.Text)
		if len(output) > maxFileSize {
			os.Exit(1)
		} else if err != nil {
			w.encoder.Encode(message{Error: err.Error()})
		} else {
			w.encoder.Encode(message{Text: output})
		}
	}
}

func exitAtMemoryLimit() {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	for range time.Tick(10 * time.Millisecond) {
		if metrics.Read(samples); samples[0].Value.Uint64() > maxJsonnetMemory {
			os.Exit(1)
		}
	}
}

// worker is the state of the worker process. It is the importer of its VM.
type worker struct {
	received  chan message
	encoder   *gob.Encoder
	vm        *jsonnet.VM
	variables map[string]string
	contents  map[string]jsonnet.Contents // by path
}

// receiveMessages exits when the parent does, even during an endless evaluation.
func (w *worker) receiveMessages() {
	for decoder := gob.NewDecoder(os.Stdin); ; {
		var received message
		if decoder.Decode(&received) != nil {
			os.Exit(0)
		}
		w.received <- received
	}
}

func (w *worker) askParent(request message) (string, error) {
	w.encoder.Encode(request)
	reply := <-w.received
	if reply.Error != "" {
		return "", errors.New(reply.Error)
	}
	return reply.Text, nil
}

// nativeParameters has the parameters of ecspresso's native functions.
var nativeParameters = map[string]ast.Identifiers{
	"env": {"name", "default"}, "must_env": {"name"}, "tfstate": {"address"}, "ssm": {"name"}, "ssm_list": {"name", "index"},
	"secretsmanager_arn": {"name"}, "cfn_output": {"stack", "key"}, "cfn_export": {"name"}, "caller_identity": {},
}

func (w *worker) resetVM(variables map[string]string) {
	w.vm, w.variables, w.contents = jsonnet.MakeVM(), variables, map[string]jsonnet.Contents{}
	w.vm.MaxStack = maxJsonnetStack
	w.vm.Importer(w)
	for name, parameters := range nativeParameters {
		w.defineNativeFunction(name, parameters)
	}
	for name, value := range variables {
		w.vm.ExtVar(name, value)
	}
}

var prefixedStateCall = regexp.MustCompile(`std\.native\(\s*["'](\w+tfstate)["']`)

// Import implements [jsonnet.Importer]. It also defines the tfstate functions that a file names with a prefix.
func (w *worker) Import(from, name string) (jsonnet.Contents, string, error) {
	path := filepath.Clean(name)
	if !filepath.IsAbs(name) {
		path = filepath.Join(filepath.Dir(from), name)
	}
	if _, ok := w.contents[path]; !ok {
		text, err := w.askParent(message{Path: path})
		if err != nil {
			return jsonnet.Contents{}, "", err
		}
		for _, match := range prefixedStateCall.FindAllStringSubmatch(text, -1) {
			w.defineNativeFunction(match[1], nativeParameters["tfstate"])
		}
		w.contents[path] = jsonnet.MakeContents(text)
	}
	return w.contents[path], path, nil
}

// defineNativeFunction defines one of ecspresso's functions. Only a variable or its default has a known value.
func (w *worker) defineNativeFunction(name string, parameters ast.Identifiers) {
	w.vm.NativeFunction(&jsonnet.NativeFunction{Name: name, Params: parameters, Func: func(arguments []any) (any, error) {
		var texts []string
		for _, argument := range arguments {
			texts = append(texts, fmt.Sprint(argument))
		}
		if _, err := w.askParent(message{Function: name, Arguments: texts}); err != nil {
			return nil, err
		} else if value, isGiven := w.variables[texts[0]]; isGiven {
			return value, nil
		}
		return arguments[1], nil // env's default keeps its type
	}})
}
