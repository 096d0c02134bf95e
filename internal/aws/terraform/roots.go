package terraform

import (
	"context"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/repository"
)

// Result is the content of the selected root modules.
type Result struct {
	Resources       []Resource
	Files           []string // the configuration and variables files that were evaluated
	ReferencedFiles []string // those that file and templatefile read
	Notes           []string
}

// Read evaluates the root modules among files, and returns their resources whose type isRequested accepts.
// If the files hold several environments and none is selected, the error lists the command for each.
func Read(ctx context.Context, fsys fs.FS, files []repository.File, options Options, isRequested func(resourceType string) bool) (*Result, error) {
	e := &evaluator{ctx: ctx, fsys: inputfile.WithContext(ctx, fsys), options: options, isRequested: isRequested, files: files,
		configs: map[string]*config{}, relevance: map[[2]string]relevance{}, fileValues: map[string]*value{}, placeholderByValue: map[*value]rune{},
		missingModules: map[string]bool{}, entriesByDirectory: map[string][]fs.DirEntry{}, variableFiles: map[string]*hclsyntax.Body{}}
	for _, file := range files {
		if file.IsNamed() && isVariableFile(file.Path) {
			e.options.Inputs = append(slices.Clone(e.options.Inputs), Input{File: file.Path})
		}
	}
	if roots := e.selectRoots(); e.err == nil {
		e.evaluateRoots(roots)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	slices.Sort(e.Files)
	e.Files = slices.Compact(e.Files)
	return &e.Result, e.err
}

// relevance ranks a module by what it and its descendants declare.
type relevance int

const (
	irrelevant relevance = iota
	supporting           // a requested resource, such as a database or an alarm
	primary              // an ECS service, or its scaling
)

// selectRoots returns the root modules that the user named and, if none of those has a service, the
// only one that has. If several have, it ends the evaluation with the command for each.
func (e *evaluator) selectRoots() []*config {
	found, named := e.findRoots()
	isPrimary := func(c *config) bool { return e.classifyConfig(c, c, "") == primary }
	if e.err != nil || slices.ContainsFunc(named, isPrimary) {
		return named
	}
	found = slices.DeleteFunc(found, func(c *config) bool { return slices.Contains(named, c) })
	candidates := keepIfAny(found, isPrimary)
	candidates = keepIfAny(candidates, func(c *config) bool { return !isExample(c) })
	candidates = keepIfAny(candidates, func(c *config) bool { return !isLibrary(c) })
	switch {
	case len(candidates) > 1 && isPrimary(candidates[0]):
		var commands []string
		for i := 0; i < len(candidates) && len(commands) <= maxListedCommands; i++ {
			commands = append(commands, e.listCommands(candidates[i])...)
		}
		e.reportEnvironments(commands)
	case len(candidates) == 1 && (named == nil || isPrimary(candidates[0])):
		named = append(named, candidates[0])
	}
	var others []string
	for _, c := range found {
		if !slices.Contains(named, c) && !isExample(c) && !isLibrary(c) {
			others = append(others, filepath.Base(c.directory))
		}
	}
	if others != nil {
		e.addNote("Not read: the Terraform root modules with no ECS service: %s. To read a database or load balancer from one, add its directory to the command.",
			format.Sample(others))
	}
	return named
}

// findRoots returns the relevant modules that no other calls, and those of them that the user named.
func (e *evaluator) findRoots() (found, named []*config) {
	for _, file := range e.files {
		if !repository.IsTerraformConfig(file.Path) {
			continue
		}
		c := e.loadConfig(filepath.Dir(file.Path))
		if len(found) == 0 || found[len(found)-1] != c {
			found = append(found, c)
		}
		if (file.IsNamed() || filepath.Clean(file.Root) == c.directory) && !slices.Contains(named, c) {
			named = append(named, c)
		}
	}
	slices.SortFunc(found, func(a, b *config) int { return strings.Compare(a.directory, b.directory) })
	found = slices.Compact(found)
	isCalled := map[string]bool{}
	for _, c := range found {
		for _, call := range c.listBlocks("module") {
			if source := getLiteral(call, "source"); isLocalSource(source) && !isExample(c) && filepath.Join(c.directory, source) != c.directory {
				isCalled[filepath.Join(c.directory, source)] = true
			}
		}
	}
	isExcluded := func(c *config) bool { return isCalled[c.directory] || e.classifyConfig(c, c, "") == irrelevant }
	return slices.DeleteFunc(found, isExcluded), slices.DeleteFunc(named, isExcluded)
}

// isExample and isLibrary identify modules that are root modules only if no other directory could be one.
func isExample(c *config) bool {
	return hasDirectoryName(c.directory, []string{"example", "examples", "wrappers"})
}

func isLibrary(c *config) bool {
	return !c.hasProvider && hasDirectoryName(c.directory, []string{"module", "modules"})
}

func hasDirectoryName(path string, names []string) bool {
	return slices.ContainsFunc(strings.Split(filepath.ToSlash(path), "/"), func(name string) bool { return slices.Contains(names, name) })
}

// keepIfAny returns the items that match, or all of them if none does.
func keepIfAny[T any](items []T, isMatch func(T) bool) []T {
	if matches := slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !isMatch(item) }); len(matches) > 0 {
		return matches
	}
	return items
}

// classifyConfig returns the relevance of c, which root calls through the module key. It evaluates nothing.
func (e *evaluator) classifyConfig(root, c *config, key string) (result relevance) {
	cacheKey := [2]string{root.directory, c.directory}
	if cached, ok := e.relevance[cacheKey]; ok {
		return cached
	}
	e.relevance[cacheKey] = irrelevant // ends a cycle of calls
	for _, block := range c.listBlocks("resource") {
		namespace := getLiteral(block, "service_namespace")
		if block.Labels[0] == "aws_ecs_service" || strings.HasPrefix(block.Labels[0], "aws_appautoscaling_") && (namespace == "" || namespace == "ecs") {
			result = primary
		} else if e.isRequested(block.Labels[0]) {
			result = max(result, supporting)
		}
	}
	for _, call := range c.listBlocks("module") {
		result = max(result, e.classifyCall(root, c, call, key))
	}
	if c.err != nil && slices.ContainsFunc(c.files, e.mentionsService) {
		result = primary
	}
	e.relevance[cacheKey] = result
	return result
}

// mentionsService reports whether a file, which may not parse, appears to declare a service or its scaling. An unreadable file may.
func (e *evaluator) mentionsService(path string) bool {
	text, err := inputfile.ReadText(e.fsys, path, maxFileSize)
	return err != nil || serviceTypePattern.Match(text)
}

// The name and source of a module that cannot be read are the only evidence of its relevance.
var (
	serviceTypePattern      = regexp.MustCompile(`aws_ecs_service|aws_appautoscaling_`)
	unrelatedModulePattern  = regexp.MustCompile(`(?i)(^|[^a-z])(security[_-]?group|sg|iam|role|vpc|s3|ecr|acm|route53|label)([^a-z]|$)`)
	primaryModulePattern    = regexp.MustCompile(`(?i)(^|[^a-z])(ecs|fargate)([^a-z]|$)`)
	supportingModulePattern = regexp.MustCompile(`(?i)(^|[^a-z])(service|app|web|worker|autoscaling|alarms?|alb|rds|aurora|db|database|container)([^a-z]|$)`)
)

// classifyCall returns the relevance of a module block of caller, whose own key is callerKey.
func (e *evaluator) classifyCall(root, caller *config, call *hclsyntax.Block, callerKey string) relevance {
	key := strings.TrimPrefix(callerKey+"."+call.Labels[0], ".")
	if c := e.loadModuleConfig(root, caller, call, key); c != nil && c.files != nil {
		return e.classifyConfig(root, c, key)
	}
	switch description := call.Labels[0] + " " + redactSource(getLiteral(call, "source")); {
	case unrelatedModulePattern.MatchString(description):
	case primaryModulePattern.MatchString(description):
		return primary
	case supportingModulePattern.MatchString(description), isLocalSource(getLiteral(call, "source")):
		return supporting
	}
	return irrelevant
}
