package terraform

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/repository"
)

// maxListedCommands bounds the length of the error that lists environments.
const maxListedCommands = 60

const (
	workspaceSelector = "--workspace"
	defaultWorkspace  = "default"
)

// environmentVariablePattern matches the name of a variable that selects an environment.
var environmentVariablePattern = regexp.MustCompile(`(?i)(^|[_-])(env|environment|stage)([_-]?name)?$`)

// evaluateRoots adds the resources of root modules to the result.
func (e *evaluator) evaluateRoots(roots []*config) {
	for _, input := range e.options.Inputs {
		isDeclared := func(c *config) bool { return c.err != nil || c.blocks["var."+input.Name] != nil }
		if input.File == "" && !slices.ContainsFunc(roots, isDeclared) {
			e.err = fmt.Errorf("--var %s: no Terraform root module that is imported declares this variable", input.Name)
			return
		}
	}
	for _, root := range roots {
		inputs, ok := e.selectInputs(root)
		if !ok {
			e.reportEnvironments(e.listCommands(root))
			return
		}
		trial := e.evaluateTrial(root, inputs)
		switch workspaces := trial.choices[workspaceSelector]; {
		case trial.err == nil && trial.listChoices(inputs) != nil:
			e.reportEnvironments(e.listCommands(root))
		case trial.err == nil && len(workspaces) == 1: // the source tests only whether the workspace is the default one
			e.addNote("Assumed: the Terraform workspace is default (--workspace gives another).")
			e.evaluateRoot(root, inputs, defaultWorkspace)
		default:
			*e = *trial
		}
		if e.err != nil {
			return
		}
	}
}

// evaluateTrial evaluates a root module in a copy of the evaluator, which it returns.
func (e *evaluator) evaluateTrial(root *config, inputs []Input) *evaluator {
	trial := *e
	trial.placeholders, trial.placeholderByValue = nil, map[*value]rune{}
	trial.evaluateRoot(root, inputs, e.options.Workspace)
	e.stepCount = trial.stepCount // all trials share the limit
	return &trial
}

// evaluateRoot adds the resources of one root module to the result. An empty workspace is unknown.
func (e *evaluator) evaluateRoot(root *config, inputs []Input, workspace string) {
	e.err, e.rootDirectory = cmp.Or(e.err, root.err), root.directory
	e.choices, e.omitted = map[string]map[string]bool{}, map[string][]string{}
	at := position{file: workspaceSelector}
	e.workspace = newString(at, workspace)
	if workspace == "" {
		e.workspace = newUnknown(at, cause{pattern: "terraform.workspace", selector: workspaceSelector, isNonEmpty: true,
			reason: "made from terraform.workspace (give it with --workspace NAME)"})
	}
	m := newModule(e, root, root)
	m.inputs = map[string]*value{}
	e.Files = append(e.Files, root.files...)
	for _, input := range slices.Concat(e.listAutomaticInputs(root), inputs) {
		if err := m.readInput(input); err != nil {
			e.err = cmp.Or(e.err, err)
		}
	}
	if e.err == nil {
		m.collectResources()
	}
	for _, reason := range slices.Sorted(maps.Keys(e.omitted)) {
		e.addNote("Left out: %s, because count or for_each is %s.", format.Sample(e.omitted[reason]), reason)
	}
}

// recordChoices records the strings that v is compared with, if v is the unknown name of an environment.
func (e *evaluator) recordChoices(v *value, names ...string) {
	if v.kind != unknownKind || v.selector == "" {
		return
	} else if e.choices[v.selector] == nil {
		e.choices[v.selector] = map[string]bool{}
	}
	for _, name := range names {
		if name != "" {
			e.choices[v.selector][name] = true
		}
	}
}

// readInput sets the root module's variables from a file or a flag.
func (m *module) readInput(input Input) error {
	if input.File != "" {
		body, err := m.parseVariableFile(input.File)
		if err != nil {
			return err
		}
		m.Files = append(m.Files, input.File)
		for _, name := range listArgumentNames(body) {
			if m.config.blocks["var."+name] != nil {
				m.inputs[name] = scope{module: m, templateVariables: newMap(position{}, nil, nil)}.evaluateArgument(body, name)
			}
		}
		return nil
	}
	block, at := m.config.blocks["var."+input.Name], position{file: "--var " + input.Name}
	if block == nil {
		return nil
	}
	// As in Terraform, the value is a string unless the variable has a type that is not primitive.
	t, _ := getVariableType(block)
	v := newString(at, input.Value)
	if !t.IsPrimitiveType() && (t != cty.DynamicPseudoType || block.Body.Attributes["type"] != nil && getLiteral(block, "type") != "string") {
		expression, err := parseExpression(input.Value, at)
		if err != nil {
			return fmt.Errorf("--var %s: the value must be written as in a tfvars file", input.Name)
		}
		v = m.evaluateConstant(expression)
	}
	if m.convertType(v, t, nil, at).isInvalid() {
		return fmt.Errorf("--var %s: the value must have the type %s", input.Name, t.FriendlyName())
	}
	m.inputs[input.Name] = v
	return nil
}

// listAutomaticInputs returns the variables files that Terraform loads by itself, in its order.
func (e *evaluator) listAutomaticInputs(root *config) []Input {
	var defaults, others []Input
	for _, path := range e.listVariableFiles(root.directory) {
		if name := filepath.Base(path); strings.HasPrefix(name, "terraform.tfvars") {
			defaults = append(defaults, Input{File: path})
		} else if isAutomaticFile(name) {
			others = append(others, Input{File: path})
		}
	}
	return append(defaults, others...)
}

func isAutomaticFile(name string) bool {
	name = strings.TrimSuffix(name, ".json")
	return name == "terraform.tfvars" || strings.HasSuffix(name, ".auto.tfvars")
}

// listEntries reads a directory once, since every root module searches its parent. An unreadable one is empty.
func (e *evaluator) listEntries(directory string) []fs.DirEntry {
	if _, ok := e.entriesByDirectory[directory]; !ok {
		e.entriesByDirectory[directory], _ = fs.ReadDir(e.fsys, directory)
	}
	return e.entriesByDirectory[directory]
}

// parseVariableFile parses a valid file once.
func (e *evaluator) parseVariableFile(path string) (body *hclsyntax.Body, err error) {
	if e.variableFiles[path] == nil {
		e.variableFiles[path], err = e.parseFile(path)
	}
	return e.variableFiles[path], err
}

func (e *evaluator) listVariableFiles(directory string) (paths []string) {
	for _, entry := range e.listEntries(directory) {
		if !entry.IsDir() && isVariableFile(entry.Name()) {
			paths = append(paths, filepath.Join(directory, entry.Name()))
		}
	}
	return paths
}

var (
	unrelatedFilePattern = regexp.MustCompile(`(?i)example|sample|template|dummy|backend`)
	// sharedFilePattern matches a variables file that applies to every environment.
	sharedFilePattern = regexp.MustCompile(`(?i)^(common|shared|globals?|base)\.tfvars`)
)

// findEnvironments returns the --var-file inputs of each environment of a root module. An environment's file
// is in the root module, in its parent, or in a directory without source up to two levels under either.
func (e *evaluator) findEnvironments(root *config) (environments [][]Input) {
	var paths []string
	var search func(directory string, depth int)
	search = func(directory string, depth int) {
		entries := e.listEntries(directory)
		if directory != root.directory && slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return repository.IsTerraformConfig(entry.Name()) }) && depth > 0 {
			return
		}
		paths = append(paths, e.listVariableFiles(directory)...)
		for _, entry := range entries {
			if entry.IsDir() && depth < 2 && entry.Name()[0] != '.' && entry.Name() != "node_modules" {
				search(filepath.Join(directory, entry.Name()), depth+1)
			}
		}
	}
	var shared []Input
	for _, directory := range []string{root.directory, filepath.Join(root.directory, "..")} {
		paths, shared = nil, nil
		search(directory, 0)
		for _, path := range paths {
			switch name := filepath.Base(path); {
			case filepath.Dir(path) == root.directory && isAutomaticFile(name), unrelatedFilePattern.MatchString(strings.TrimPrefix(path, directory)), !e.isInputOf(root, path):
			case sharedFilePattern.MatchString(name):
				shared = append(shared, Input{File: path})
			default:
				environments = append(environments, []Input{{File: path}})
			}
		}
		if environments != nil {
			break
		}
	}
	for i := range environments {
		environments[i] = slices.Concat(shared, environments[i])
	}
	if environments == nil && shared != nil {
		return [][]Input{shared}
	}
	// A directory named after an environment may share a directory of variables files with the others.
	return keepIfAny(environments, func(inputs []Input) bool {
		path, name := inputs[len(inputs)-1].File, filepath.Base(root.directory)
		return strings.HasPrefix(filepath.Base(path), name+".tfvars")
	})
}

// isInputOf reports whether root declares at least half of the variables in a file. A backend's settings fail this test.
func (e *evaluator) isInputOf(root *config, path string) bool {
	body, err := e.parseVariableFile(path)
	if err != nil {
		return true // the error is reported if the file is selected
	}
	declared := slices.DeleteFunc(listArgumentNames(body), func(name string) bool { return root.blocks["var."+name] == nil })
	return len(declared) > 0 && 2*len(declared) >= min(len(body.Attributes), len(root.listBlocks("variable")))
}

// selectInputs returns the inputs of a root module, or false if the user must choose among several environments.
func (e *evaluator) selectInputs(root *config) ([]Input, bool) {
	if e.options.ListFiles() != nil {
		return e.options.Inputs, true
	}
	environments := e.findEnvironments(root)
	var paths []string
	for _, inputs := range environments {
		paths = append(paths, filepath.Base(inputs[len(inputs)-1].File))
	}
	switch {
	case len(environments) == 0:
	case len(environments) == 1 && e.listAutomaticInputs(root) == nil:
		e.addNote("Assumed: the variables in %s, the only variables file for this Terraform (--var-file gives another).", paths[0])
		return slices.Concat(environments[0], e.options.Inputs), true
	case len(environments) > 1 && e.options.Inputs == nil:
		return nil, false
	default:
		e.addNote("Not read: %s, which Terraform does not load by itself. Give a variables file with --var-file.", format.ShortList(paths))
	}
	return e.options.Inputs, true
}

// listCommands returns the import command for each environment of a root module.
func (e *evaluator) listCommands(root *config) (commands []string) {
	arguments := []string{root.directory}
	for _, file := range e.files {
		// A path with the application, or with other input, stays in the command.
		isKept := file.IsNamed() && !repository.IsTerraformConfig(file.Path) || !file.IsInSourceTree || filepath.Base(file.Path) == "Gemfile"
		if isKept && !slices.Contains(arguments, file.Root) && filepath.Clean(file.Root) != root.directory {
			arguments = slices.Insert(arguments, len(arguments)-1, file.Root)
		}
	}
	environments := [][]Input{e.options.Inputs}
	if found := e.findEnvironments(root); e.options.Inputs == nil && len(found) > 1 {
		environments = found
	}
	for _, inputs := range environments[:min(len(environments), maxListedCommands+1)] {
		flags := append([]string{"ecssim", "import"}, arguments...)
		for _, input := range inputs {
			if input.File == "" {
				flags = append(flags, "--var", input.Name+"=VALUE") // the value may be a secret
			} else if !slices.Contains(arguments, input.File) {
				flags = append(flags, "--var-file", input.File)
			}
		}
		if e.options.Workspace != "" {
			flags = append(flags, workspaceSelector, e.options.Workspace)
		}
		choices := e.evaluateTrial(root, inputs).listChoices(inputs)
		for _, choice := range choices {
			commands = append(commands, format.ShellCommand(slices.Concat(flags, choice)...))
		}
		if choices == nil {
			commands = append(commands, format.ShellCommand(flags...))
		}
	}
	return commands
}

// listChoices returns the flag for each environment that the evaluation told apart by the
// workspace, or by a variable that has no value. It returns nil if there are fewer than two.
func (e *evaluator) listChoices(inputs []Input) (flags [][]string) {
	for _, selector := range slices.Sorted(maps.Keys(e.choices)) {
		names := slices.Sorted(maps.Keys(e.choices[selector]))
		if selector == workspaceSelector && len(names) == 1 && names[0] != defaultWorkspace {
			names = []string{defaultWorkspace, names[0]}
		}
		if len(names) < 2 {
			continue
		}
		// A variables file that has the name of a workspace belongs to that workspace.
		for _, name := range keepIfAny(names, func(name string) bool {
			return len(inputs) > 0 && strings.HasPrefix(filepath.Base(inputs[len(inputs)-1].File), name+".")
		}) {
			if variable, ok := strings.CutPrefix(selector, "--var "); ok {
				flags = append(flags, []string{"--var", variable + "=" + name})
			} else {
				flags = append(flags, []string{selector, name})
			}
		}
		break
	}
	return flags
}

func (e *evaluator) reportEnvironments(commands []string) {
	if len(commands) > maxListedCommands {
		commands = append(commands[:maxListedCommands], "and more; give a narrower directory")
	}
	message := "the Terraform source has several root modules or environments. Choose one:\n  " + strings.Join(commands, "\n  ")
	if len(e.missingModules) > 0 {
		message += "\nNot read: " + format.Sample(slices.Sorted(maps.Keys(e.missingModules))) + "."
	}
	e.err = errors.New(message)
}
