// Package ecspresso reads ecspresso's configuration and the definitions that it names, as AWS resources.
package ecspresso

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/internal/aws/tree"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/repository"
)

const maxFileSize = 1 << 20 // bytes; ECS accepts a task definition of 64 KiB

// ConfigMarker is text that every ecspresso configuration has.
const ConfigMarker = "task_definition"

var (
	configPattern        = regexp.MustCompile(`(?m)^task_definition:[ \t]*\S+\.(json|ya?ml)|(^|[\s{,"'])task_definition["']?: *["'].*\.json(net)?["']`)
	containerListPattern = regexp.MustCompile(`"containerDefinitions"\s*:`)
)

// Source is what ecspresso's files describe.
type Source struct {
	Resources     []*aws.Resource
	Files         []string          // that were read
	Others        []repository.File // that are not ecspresso's
	UsedVariables []string          // the names of the given variables that a file uses
	Notes         []string
}

type reader struct {
	ctx              context.Context
	fsys             fs.FS
	variables        map[string]string
	isRead           map[string]bool // by cleaned path
	isVariableUsed   map[string]bool
	defaultedNames   map[string]bool // of the variables whose defaults were used
	unknownValues    []*tree.Node    // by the index in their placeholders
	worker           *workerProcess  // nil until a Jsonnet file is read
	hasExceededLimit bool            // a Jsonnet evaluation did, which ends the import
}

// config is one ecspresso configuration file.
type config struct {
	repository.File
	*tree.Node
}

// Read reads the configurations among files, and each task definition that is a template.
// Variables replace the environment of the deploy. Paths are the user's, for the commands in messages.
func Read(ctx context.Context, fsys fs.FS, paths []string, files []repository.File, variables map[string]string) (*Source, error) {
	r := &reader{ctx: ctx, fsys: fsys, variables: variables, isRead: map[string]bool{}, isVariableUsed: map[string]bool{}, defaultedNames: map[string]bool{}}
	defer func() { r.worker.stopProcess() }()
	var configs []config
	var configErrors []error
	var definitions []repository.File
	for _, file := range files {
		extension := filepath.Ext(file.Path)
		if !slices.Contains([]string{".yml", ".yaml", ".json", ".jsonnet"}, extension) {
			continue
		}
		text := inputfile.ReadPrefix(fsys, file.Path)
		switch {
		case bytes.Contains(text, []byte(ConfigMarker)) && (isConfigName(file.Path) || extension != ".json" && configPattern.Match(text)):
			n, err := r.readDocument(file.Path)
			if err != nil && (file.IsNamed() || r.hasExceededLimit || ctx.Err() != nil) {
				return nil, err
			} else if err != nil && isConfigName(file.Path) && !isWorkflow(file.Path) { // such as a template for other environments
				configErrors = append(configErrors, err)
			} else if n.GetField("task_definition") != nil {
				configs = append(configs, config{file, n})
			} else {
				delete(r.isRead, filepath.Clean(file.Path))
			}
		case extension == ".jsonnet" && file.IsNamed(),
			extension == ".json" && containerListPattern.Match(text) && actionPattern.Match(text) && !bytes.Contains(text, []byte(`"taskDefinitionArn"`)):
			definitions = append(definitions, file)
		}
	}
	source := &Source{}
	if configErrors != nil && configs == nil {
		return nil, configErrors[0]
	} else if configErrors != nil {
		source.Notes = append(source.Notes, "Left out: "+format.Plural(len(configErrors), "ecspresso configuration")+" that ecssim cannot evaluate. Import one by its name to see why.")
	}
	selected, err := selectEnvironment(configs, paths)
	if err != nil {
		return nil, err
	}
	for _, c := range selected {
		if err := r.readConfig(c, source); err != nil {
			return nil, err
		}
	}
	isOwned := maps.Clone(r.isRead)
	for _, c := range configs {
		isOwned[c.getPath("task_definition")], isOwned[c.getPath("service_definition")] = true, true
	}
	for _, file := range definitions {
		if isOwned[filepath.Clean(file.Path)] {
			continue
		}
		n, err := r.readDocument(file.Path)
		if n.GetField("containerDefinitions") != nil {
			source.Resources = append(source.Resources, newResource(aws.TaskDefinition, file.Path, file.Path, n))
			isOwned[filepath.Clean(file.Path)] = true
		} else if err != nil && (file.IsNamed() || r.hasExceededLimit) {
			return nil, err
		}
	}
	for _, file := range files {
		if !isOwned[filepath.Clean(file.Path)] {
			source.Others = append(source.Others, file)
		}
	}
	source.Files = slices.DeleteFunc(slices.Sorted(maps.Keys(r.isRead)), func(path string) bool { return !isOwned[path] })
	source.UsedVariables = slices.Collect(maps.Keys(r.isVariableUsed))
	if names := slices.Sorted(maps.Keys(r.defaultedNames)); names != nil && source.Resources != nil {
		source.Notes = append(source.Notes, "Assumed: the defaults of these variables of ecspresso's (--parameter NAME=VALUE gives another): "+format.Sample(names)+".")
	}
	return source, nil
}

func isConfigName(path string) bool { return strings.HasPrefix(filepath.Base(path), "ecspresso") }

// isWorkflow reports whether path is a GitHub Actions workflow, which may be named after the tool that it runs.
func isWorkflow(path string) bool { return filepath.Base(filepath.Dir(path)) == "workflows" }

// getPath returns the path of the definition that key names, or "" if there is none.
func (c config) getPath(key string) string {
	if name := c.Get(key).String(); name != "" {
		return filepath.Join(filepath.Dir(c.Path), name)
	}
	return ""
}

// selectEnvironment returns the configurations of services under the user's narrowest paths. If two clusters
// have a service of the same name, they are different environments, and it returns the command for each.
func selectEnvironment(all []config, paths []string) ([]config, error) {
	roots := map[string]bool{}
	for _, c := range all {
		roots[filepath.Clean(c.Root)] = true
	}
	selected := slices.DeleteFunc(slices.Clone(all), func(c config) bool {
		for root := range roots {
			if root != filepath.Clean(c.Root) && inputfile.IsWithin(c.Root, root) {
				return true
			}
		}
		return false
	})
	if hasService := func(c config) bool { return c.Get("service") != nil }; slices.ContainsFunc(selected, hasService) {
		selected = slices.DeleteFunc(selected, func(c config) bool { return !hasService(c) }) // the others run single tasks
	}
	clusterByService, pathsByCluster, isAmbiguous := map[string]string{}, map[string][]string{}, false
	for _, c := range selected {
		cluster, name := c.Get("cluster").GetPattern(), c.Get("service").GetPattern()
		other, exists := clusterByService[name]
		isAmbiguous = isAmbiguous || exists && other != cluster && !c.IsNamed()
		clusterByService[name], pathsByCluster[cluster] = cluster, append(pathsByCluster[cluster], c.Path)
	}
	if !isAmbiguous {
		return selected, nil
	}
	message := "found several ecspresso environments; import one:"
	for _, cluster := range slices.Sorted(maps.Keys(pathsByCluster)) {
		message += "\n  ecssim import " + format.ShellCommand(slices.Concat(paths, shortenToDirectory(pathsByCluster[cluster], selected))...)
	}
	return nil, errors.New(message)
}

// shortenToDirectory returns the common directory of paths if it has no other of all, and otherwise paths.
func shortenToDirectory(paths []string, all []config) []string {
	directory := filepath.Dir(paths[0])
	isInside := func(path string) bool { return inputfile.IsWithin(directory, path) }
	for directory != filepath.Dir(directory) && slices.ContainsFunc(paths, func(path string) bool { return !isInside(path) }) {
		directory = filepath.Dir(directory)
	}
	if slices.ContainsFunc(all, func(c config) bool { return isInside(c.Path) && !slices.Contains(paths, c.Path) }) {
		return paths
	}
	return []string{directory}
}

func newResource(kind aws.Kind, path, scope string, n *tree.Node) *aws.Resource {
	return &aws.Resource{Kind: kind, Format: aws.CLI, File: path, Scope: scope, ID: scope + "#" + string(kind), Label: filepath.Base(filepath.Dir(scope)), Node: n}
}

// readConfig adds a configuration's task definition and service to source.
func (r *reader) readConfig(c config, source *Source) error {
	readDefinition := func(key string, kind aws.Kind) (*aws.Resource, error) {
		value, path := c.Get(key), c.getPath(key)
		if path == "" {
			if value != nil && !value.IsKnown() {
				source.Notes = append(source.Notes, fmt.Sprintf("Not resolved: %s in %s is %s.", key, filepath.Base(c.Path), value.Reason))
			}
			return newResource(kind, c.Path, c.Path, tree.NewMap()), nil
		}
		if _, err := fs.Stat(r.fsys, path); err != nil {
			return nil, &inputfile.Error{Path: c.Path, Line: int(value.Line), Message: key + ": " + inputfile.WrapError(path, err).Error()}
		}
		n, err := r.readDocument(path)
		if err == nil && n.Kind != tree.Map {
			err = &inputfile.Error{Path: path, Message: "is not a " + strings.ReplaceAll(key, "_", " ") + "; it must be one object"}
		}
		return newResource(kind, path, c.Path, cmp.Or(n.GetField("taskDefinition"), n)), err
	}
	task, err := readDefinition("task_definition", aws.TaskDefinition)
	if err != nil {
		return err
	}
	source.Resources = append(source.Resources, task)
	if c.Get("service") == nil {
		return nil
	}
	service, err := readDefinition("service_definition", aws.Service)
	if err != nil {
		return err
	}
	region := c.Get("region")
	region.Walk(func(n *tree.Node) { n.File = c.Path })
	reference := tree.NewUnknown(c.Path, 0, "registered at deployment")
	reference.References = []string{task.ID}
	service.Put("serviceName", c.Get("service")).Put("cluster", c.Get("cluster")).Put("region", region).Put("taskDefinition", reference)
	source.Resources = append(source.Resources, service)
	return nil
}

// readDocument evaluates a JSON, YAML or Jsonnet file.
func (r *reader) readDocument(path string) (*tree.Node, error) {
	r.isRead[filepath.Clean(path)] = true
	if filepath.Ext(path) == ".jsonnet" {
		return r.evaluateJsonnet(path)
	}
	text, err := inputfile.ReadText(r.fsys, path, maxFileSize)
	if err != nil {
		return nil, err
	}
	parse := tree.ParseYAML
	if filepath.Ext(path) == ".json" {
		parse = tree.ParseJSON
	}
	var documents []*tree.Node
	rendered, err := r.renderTemplate(string(text))
	if err == nil {
		documents, err = parse([]byte(rendered))
	}
	if err == nil && documents == nil {
		err = tree.ErrEmpty
	}
	if err != nil {
		return nil, tree.WrapError(path, err)
	}
	documents[0].Walk(r.replacePlaceholders)
	return documents[0], nil
}

// Merge adds the source's resources to others. Terraform often declares a service that ecspresso
// then deploys, so ecspresso's properties replace those of a service with the same name.
func (s *Source) Merge(others []*aws.Resource) []*aws.Resource {
	for _, r := range s.Resources {
		r.Walk(func(n *tree.Node) { linkStateReference(n, others) })
		i := slices.IndexFunc(others, func(other *aws.Resource) bool {
			return r.Kind == aws.Service && other.Kind == r.Kind && other.Format != aws.CLI && other.GetName() == r.GetName()
		})
		if i < 0 {
			others = append(others, r)
			continue
		}
		merged, overridden := *others[i], tree.NewMap()
		merged.Node = tree.NewMap()
		for _, field := range r.ListFields() {
			field.Walk(func(n *tree.Node) { n.File = cmp.Or(n.File, r.File) })
			merged.Put(field.Key, field)
			overridden.Put(field.Key, tree.NewMap())
		}
		for _, field := range others[i].ListFields() {
			if overridden.Get(field.Key) == nil {
				merged.Put(field.Key, field)
			}
		}
		others[i] = &merged
	}
	return others
}

// linkStateReference makes a lookup in Terraform's state refer to the resource at its address.
func linkStateReference(n *tree.Node, resources []*aws.Resource) {
	if n.Unknown == nil || len(n.Candidates) == 0 {
		return
	}
	for _, r := range resources {
		if address := r.ID[strings.LastIndexByte(r.ID, '#')+1:]; r.Format == aws.Terraform && strings.HasPrefix(n.Candidates[0], address+".") {
			n.References = append(n.References, r.ID)
		}
	}
}
