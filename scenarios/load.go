package scenarios

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"testing/fstest"

	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/redact"
)

// source is the parsed input that all variants of a scenario share. Only its cache changes after loading.
type source struct {
	fsys         fs.FS
	files        []*sourceFile // the scenario, then each file that the previous one extends
	base         *node         // the files merged, without variants and settings
	observedBase *node         // the base that observed values were measured on
	variants     []Variant     // not yet built, and without settings
	notes        []string
	isIncomplete bool
	cache        cache
}

// sourceFile is a scenario file, or a command-line flag that gives values.
type sourceFile struct {
	name      string // as errors display it
	directory string // that its paths are relative to; empty for the working directory
	hasParent bool   // it extends another file
	root      *node  // unchecked, without extends, variant and tune
	variants  *node
	tune      *node

	assumedLines map[int]bool // the lines that match assumedCommentPattern
}

// assumedCommentPattern matches the comment with which import, or a user, marks a value as a guess.
var assumedCommentPattern = regexp.MustCompile(`(?i)#\s*assumed\b`)

// resolvePath converts a path that was written in the file to one relative to the working directory.
func (file *sourceFile) resolvePath(path string) string {
	if path = redact.ExpandHome(path); file.directory == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(file.directory, path)
}

// Load is [LoadContext] without cancellation.
func Load(path string, opt Options) (*Scenario, error) {
	return LoadContext(context.Background(), path, opt)
}

// Parse is [ParseContext] without cancellation.
func Parse(name, dir string, text []byte, opt Options) (*Scenario, error) {
	return ParseContext(context.Background(), name, dir, text, opt)
}

// LoadContext reads the scenario file at path. The error is an [Errors], or that of ctx.
//
// The result is a snapshot, and shares nothing with other calls: load the
// scenario again after one of [Scenario.Files] changes.
func LoadContext(ctx context.Context, path string, opt Options) (*Scenario, error) {
	file, err := readSourceFile(cmp.Or(opt.FS, inputfile.OS), path, baseLayer)
	if err != nil {
		return nil, Errors{*err}
	}
	s, loadErr := loadScenario(ctx, file, opt)
	if loadErr == nil {
		s.Files = slices.Insert(s.Files, 0, path)
	}
	return s, loadErr
}

// ParseContext is [LoadContext] for a scenario in memory. Errors display it as name, and its paths are relative to dir.
func ParseContext(ctx context.Context, name, dir string, text []byte, opt Options) (*Scenario, error) {
	file, err := readSourceFile(fstest.MapFS{"text": {Data: text}}, "text", baseLayer)
	if err != nil {
		err.File = name
		return nil, Errors{*err}
	}
	file.name, file.directory = name, dir
	return loadScenario(ctx, file, opt)
}

func readSourceFile(fsys fs.FS, path string, layer int) (*sourceFile, *Error) {
	text, err := inputfile.ReadText(fsys, path, maxFileSize)
	if fileErr, ok := errors.AsType[*inputfile.Error](err); ok {
		return nil, &Error{File: path, Message: fileErr.Message}
	} else if err != nil {
		return nil, &Error{File: path, Message: err.Error()}
	}
	file := &sourceFile{name: path, directory: filepath.Dir(path), assumedLines: map[int]bool{}}
	for i, line := range bytes.Split(text, []byte("\n")) {
		if assumedCommentPattern.Match(line) {
			file.assumedLines[i+1] = true
		}
	}
	root, syntaxErr := parseTOML(text, origin{file: file, layer: layer, line: 1})
	if syntaxErr != nil {
		syntaxErr.File = path
		return nil, syntaxErr
	}
	if len(root.children) == 0 {
		return nil, &Error{File: path, Message: "is empty; start from `ecssim example minimal`"}
	}
	file.root, file.variants, file.tune = root, root.removeChild("variant"), root.removeChild("tune")
	return file, nil
}

func loadScenario(ctx context.Context, file *sourceFile, opt Options) (*Scenario, error) {
	src := &source{fsys: cmp.Or(opt.FS, inputfile.OS), isIncomplete: opt.Incomplete}
	f := &validator{}
	src.readExtendedFiles(f, file, opt.Extends)
	if f.files = src.files; f.errorCount > 0 {
		return nil, f.getError()
	}
	if opt.editFiles != nil {
		opt.editFiles(src.files)
	}
	src.mergeFiles(f)
	src.observedBase = src.base
	if opt.ObservedOn != nil {
		src.observedBase = opt.ObservedOn.source.base
	}
	src.variants = f.readVariants(src)

	s := &Scenario{Path: file.name, source: src}
	for _, extended := range src.files[1:] {
		s.addFile(extended.name)
	}
	variants := s.applyOptions(f, opt)
	s.Tune = f.readTuneRanges(variants)
	if err := s.buildVariants(ctx, f, variants, opt); err != nil {
		return nil, err
	}
	src.cache.pinEntries()

	for _, v := range src.variants {
		s.addTrafficFiles(v.tree)
	}
	for _, r := range s.Tune {
		for _, value := range r.Values {
			s.addTrafficFiles(f.buildSettingPatch(Setting{r.Path, value}, settingOrigin, nil))
		}
	}
	return s, nil
}

// WithOptions returns the scenario with the Set, Sweep, Variants and Seed of opt in place of
// those that it was loaded with. It reuses the files that were read and the work that was
// derived from observed values, and is safe for concurrent use.
func (s *Scenario) WithOptions(ctx context.Context, opt Options) (*Scenario, error) {
	result := &Scenario{Path: s.Path, Files: slices.Clone(s.Files), Tune: s.Tune, source: s.source}
	f := &validator{files: s.source.files}
	if err := result.buildVariants(ctx, f, result.applyOptions(f, opt), opt); err != nil {
		return nil, err
	}
	return result, nil
}

// applyOptions returns the files' variants, named and with the settings of opt applied.
func (s *Scenario) applyOptions(f *validator, opt Options) []Variant {
	variants := slices.Clone(s.source.variants)
	f.applySettings(variants, opt)
	base := &variants[0]
	if name := base.tree.getChild("name"); name != nil && name.shape == scalar {
		base.Name = name.value.(string)
	}
	for _, file := range s.source.files {
		if duplicate := file.variants.getChild(base.Name); duplicate != nil {
			f.addError(duplicate.origin, Path("variant", duplicate.name),
				"has the name of the base variant, which always runs; rename it, or set name at the top of the file")
		}
	}
	return variants
}

// buildVariants sets s.Variants to the variants that opt selects, followed by those of its sweeps.
func (s *Scenario) buildVariants(ctx context.Context, f *validator, variants []Variant, opt Options) error {
	selected := f.selectVariants(variants, opt)
	for _, v := range selected {
		if v.Name != variants[0].Name {
			f.variantName = v.Name
		}
		if !f.isFull() {
			s.Variants = append(s.Variants, v.build(ctx, f))
		}
		s.addTrafficFiles(v.tree)
	}
	if err := cmp.Or(ctx.Err(), f.getError()); err != nil {
		return err
	}
	if s.Tune == nil {
		s.noteUnusedPolicies(slices.Concat(variants, selected))
	}
	return nil
}

func (s *Scenario) addFile(path string) {
	if !slices.Contains(s.Files, path) {
		s.Files = append(s.Files, path)
	}
}

// addTrafficFiles adds the path of each traffic file that a checked tree names.
func (s *Scenario) addTrafficFiles(tree *node) {
	for _, service := range tree.getChild("service").getChildren() {
		for _, n := range service.getChild("traffic").getChildren() {
			if n.shape == scalar && n.key.kind == filePathKind {
				s.addFile(redact.UnmaskPath(s.source.fsys, n.file.resolvePath(n.value.(string))))
			}
		}
	}
}

// noteUnusedPolicies adds a note for each policy that no variant attaches to a service.
func (s *Scenario) noteUnusedPolicies(variants []Variant) {
	used := map[string]bool{}
	for _, v := range variants {
		collectAttachedPolicies(v.tree, used)
	}
	for i, v := range s.Variants {
		for _, name := range v.tree.getChild("policy").listNames() {
			if !used[name] {
				s.Variants[i].Notes = append(s.Variants[i].Notes, Path("policy", name)+" does nothing, as no service lists it in policies")
			}
		}
	}
}
