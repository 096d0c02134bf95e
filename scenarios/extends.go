package scenarios

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/format"
)

// placeholderEndpoints are the names of the endpoint that ecssim import writes when it has no log.
var placeholderEndpoints = []string{"request", "job"}

// readExtendedFiles sets src.files to file and the chain of files that it extends.
// A non-empty substitutePath replaces the last file of the chain, which need not exist.
func (src *source) readExtendedFiles(f *validator, file *sourceFile, substitutePath string) {
	paths := []string{filepath.Join(file.directory, filepath.Base(file.name))}
	for {
		src.files = append(src.files, file)
		extends := file.root.removeChild("extends")
		if extends == nil {
			break
		}
		if extends = f.checkNode(extends, extendsKey, "extends"); extends.shape != scalar {
			return
		}
		path, layer := file.resolvePath(extends.value.(string)), baseLayer-len(src.files)
		parent, err := readSourceFile(src.fsys, path, layer)
		if substitutePath != "" && (isMissing(src.fsys, path) || err == nil && parent.root.findNormalizedIndex("extends") < 0) {
			path, substitutePath = substitutePath, ""
			parent, err = readSourceFile(src.fsys, path, layer)
		}
		isCycle := slices.Contains(paths, filepath.Clean(path))
		paths = append(paths, filepath.Clean(path))
		switch {
		case isCycle:
			f.addError(extends.origin, "extends", "forms a cycle: %s; remove it from one file", strings.Join(paths, " extends "))
		case len(src.files) > maxExtendsDepth:
			f.addError(extends.origin, "extends", "the chain has more than the limit of %d extended files; merge some", maxExtendsDepth)
		case err != nil && err.Line > 0:
			f.recordError(*err)
		case err != nil:
			f.addError(extends.origin, "extends", "%v", err)
		default:
			file.hasParent, file = true, parent
			continue
		}
		return
	}
	if substitutePath != "" {
		f.recordError(Error{File: file.name, Message: fmt.Sprintf("has no extends key for %s to replace; add one, such as extends = %s",
			substitutePath, quoteString("imported.toml"))})
	}
}

func isMissing(fsys fs.FS, path string) bool {
	_, err := fs.Stat(fsys, path)
	return errors.Is(err, fs.ErrNotExist)
}

// mergeFiles sets src.base to each file applied on top of the one that it extends.
func (src *source) mergeFiles(f *validator) {
	for _, file := range slices.Backward(src.files) {
		if !file.hasParent {
			src.base = f.checkNode(file.root, rootKeys, "")
			continue
		}
		inherited := f.applyUnset(src.base, file.root, "unset")
		patch := f.checkNode(file.root, rootKeys, "")
		src.checkAddedServices(f, inherited.getChild("service"), patch.getChild("service"))
		src.base = f.applyPatch(removeSuperseded(inherited, patch), patch, "")
	}
}

// checkAddedServices notes each service that an extending file adds to the inherited ones. It rejects one that was
// probably meant to be an imported service: it has observed values but no task size, and that service keeps its placeholder.
func (src *source) checkAddedServices(f *validator, inherited, patch *node) {
	placeholderNames := slices.DeleteFunc(listMissingNames(inherited, patch), func(name string) bool { return !hasPlaceholderWork(inherited.getChild(name)) })
	for _, name := range listMissingNames(patch, inherited) {
		switch service := patch.getChild(name); {
		case len(placeholderNames) > 0 && service.getChild("observed") != nil && service.getChild("cpu") == nil:
			f.addError(service.origin, Path("service", name), "is not in the extended file, which has %s; use the name there, or give cpu to add a service",
				format.ShortList(placeholderNames))
		case inherited != nil:
			src.notes = append(src.notes, fmt.Sprintf("%s is a new service and inherits no keys: the extended file has only %s",
				Path("service", name), strings.Join(inherited.listNames(), ", ")))
		}
	}
}

// hasPlaceholderWork reports whether the service's CPU time per request is still the importer's assumption.
func hasPlaceholderWork(service *node) bool {
	return slices.ContainsFunc(placeholderEndpoints, func(name string) bool {
		return service.getChild("endpoint").getChild(name).getChild("cpu").isMarkedAssumed()
	})
}

// removeSuperseded returns tree without the inherited keys that an extending file's patch replaces instead of merging with.
func removeSuperseded(tree, patch *node) *node {
	for _, p := range patch.getChild("policy").getChildren() {
		if oldType := policyKeys.item.getSelectorValue(tree.getChild("policy").getChild(p.name)); p.getChild("type") != nil && policyKeys.item.getSelectorValue(p) != oldType {
			tree = tree.copyWithout("policy", p.name)
		}
	}
	for _, service := range patch.getChild("service").getChildren() {
		inherited, endpoints := tree.getChild("service").getChild(service.name), service.getChild("endpoint")
		if service.getChild("observed") != nil || supersedesPlaceholder(endpoints, inherited.getChild("endpoint")) {
			tree = tree.copyWithout("service", service.name, "endpoint")
		}
		if endpoints != nil {
			tree = tree.copyWithout("service", service.name, "observed")
		}
		// An inherited placeholder or recording stands for the same jobs, which would count twice.
		if len(service.getChild("traffic").getChild("enqueued_by").getChildren()) > 0 {
			for _, name := range slices.Concat(ownTrafficKeys, fileKeys) {
				tree = tree.copyWithout("service", service.name, "traffic", name)
			}
		}
		// The unit or column of one file would misread another.
		if service.getChild("traffic").getChild("file") != nil {
			for _, name := range fileKeys {
				tree = tree.copyWithout("service", service.name, "traffic", name)
			}
		}
	}
	return tree
}

// supersedesPlaceholder reports whether inherited is the importer's placeholder endpoint, and endpoints
// do more than adjust it: they have another name, or give cpu or steps.
func supersedesPlaceholder(endpoints, inherited *node) bool {
	if len(inherited.getChildren()) != 1 {
		return false
	}
	placeholder := inherited.children[0]
	return slices.Contains(placeholderEndpoints, placeholder.name) && placeholder.getChild("share") == nil &&
		slices.ContainsFunc(endpoints.getChildren(), func(e *node) bool {
			return e.name != placeholder.name || e.getChild("cpu") != nil || e.getChild("steps") != nil
		})
}
