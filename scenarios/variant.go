package scenarios

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// settingOrigin is the origin of the values of [Options.Set].
var settingOrigin = origin{file: &sourceFile{name: "--set"}, layer: settingLayer}

// readVariants returns the base, followed by each [variant.NAME] applied to it.
// Tables of the same name in several files are applied in order, the extended file's first.
func (f *validator) readVariants(src *source) []Variant {
	base := Variant{Name: rootKeys.findKey("name").defaultValue.(string), source: src, tree: src.base, treeWithoutSettings: src.base, layer: settingLayer}
	var variants []Variant
	for _, file := range slices.Backward(src.files) {
		if tables := file.variants; tables != nil && tables.shape != table {
			f.addError(tables.origin, "variant", "must be tables with names; begin each with [variant.NAME]")
			continue
		}
		for _, t := range file.variants.getChildren() {
			if !f.checkName(t, "variant") {
				continue
			}
			i := slices.IndexFunc(variants, func(v Variant) bool { return v.Name == t.name })
			if i < 0 {
				if i = len(variants); i == maxVariants {
					f.addError(t.origin, "variant", "more than the limit of %d variants; search many values with [tune]", maxVariants)
					return []Variant{base}
				}
				variants = append(variants, base)
			}
			v := &variants[i]
			v.Name, v.tree = t.name, f.applyVariant(v.tree, t)
			v.treeWithoutSettings = v.tree
		}
	}
	return slices.Insert(variants, 0, base)
}

// applyUnset removes the unset key from overrides, and returns tree without the paths that it lists. Errors display the key as keyPath.
func (f *validator) applyUnset(tree, overrides *node, keyPath string) *node {
	unset := overrides.removeChild("unset")
	if unset == nil {
		return tree
	}
	for _, path := range f.checkNode(unset, unsetKey, keyPath).children {
		if path.shape != scalar {
			continue
		}
		if patch := f.buildSettingPatch(Setting{Path: path.value.(string)}, path.origin, nil); patch != nil {
			tree = f.applyPatch(tree, patch, "")
		}
	}
	return tree
}

func (f *validator) applyVariant(tree, overrides *node) *node {
	overrides.setLayer(variantLayer)
	tree = f.applyUnset(tree, overrides, Path("variant", overrides.name, "unset"))
	for _, child := range overrides.children {
		names, err := splitPath(child.name) // a path may be one quoted key, as in [tune]
		if err != nil {
			names = []string{child.name}
		}
		if normalizeKey(child.name) == "name" {
			f.addError(child.origin, Path("variant", overrides.name, "name"), "a variant has the name of its table; remove this key")
		}
		tree = f.applyPatch(tree, f.buildPatch(names, child), "")
	}
	return tree
}

// applySettings applies --set and --seed to every variant. A setting for a table
// that only some variants have, such as a policy, applies only to those.
func (f *validator) applySettings(variants []Variant, opt Options) {
	settings := opt.Set
	if opt.Seed != nil {
		settings = append(slices.Clip(settings), fmt.Sprint("seed=", *opt.Seed))
	}
	for _, text := range settings {
		s, ok := parseSetting(text)
		if !ok {
			f.addError(settingOrigin, truncateText(text), "has no value; write path=value, such as service.app.pool=30")
			continue
		}
		patch := f.buildSettingPatch(s, settingOrigin, variants[0].tree)
		if patch == nil {
			continue
		}
		isApplicableToAny := slices.ContainsFunc(variants, func(v Variant) bool { return isApplicable(v.tree, patch) })
		for i, v := range variants {
			if !isApplicableToAny || isApplicable(v.tree, patch) {
				variants[i].tree = f.applyPatch(v.tree, patch, "")
			}
		}
	}
}

// selectVariants returns the variants that opt.Variants names, in file order, followed by those of
// opt.Sweep. The latter are all selected unless opt.Variants names one of them.
func (f *validator) selectVariants(variants []Variant, opt Options) []Variant {
	filter := func(all []Variant) []Variant {
		return slices.DeleteFunc(slices.Clone(all), func(v Variant) bool { return len(opt.Variants) > 0 && !slices.Contains(opt.Variants, v.Name) })
	}
	selected, candidates := filter(variants), variants
	if len(selected) > 0 {
		candidates = selected
	}
	swept := f.expandSweeps(opt.Sweep, candidates, variants[0].Name)
	var names []string
	for _, v := range slices.Concat(variants, swept) {
		names = append(names, v.Name)
	}
	for _, name := range opt.Variants {
		if !slices.Contains(names, name) {
			f.recordError(Error{File: "--variant", Message: fmt.Sprintf("%s has no variant %s; %s", f.files[0].name, quoteString(name), formatSuggestion(name, names))})
		}
	}
	if named := filter(swept); len(named) > 0 {
		swept = named
	}
	return append(selected, swept...)
}

// With is [Variant.WithContext] without cancellation.
func (v Variant) With(settings ...Setting) (Variant, error) {
	return v.WithContext(context.Background(), settings...)
}

// WithContext returns the variant with settings applied in order. It starts from the loaded keys, so
// direct changes to Config are lost. It reuses the traffic files that were read, simulates only if a
// setting changes observed values, and is safe for concurrent use. The error is an [Errors], or that of ctx.
func (v Variant) WithContext(ctx context.Context, settings ...Setting) (Variant, error) {
	if v.source == nil {
		return Variant{}, Errors{{File: v.Name, Message: "was not loaded from a scenario, so it takes no settings"}}
	}
	f := &validator{files: v.source.files}
	v.layer++
	for _, s := range settings {
		if patch := f.buildSettingPatch(s, origin{file: settingOrigin.file, layer: v.layer}, v.tree); patch != nil {
			v.tree = f.applyPatch(v.tree, patch, "")
		}
	}
	v = v.build(ctx, f)
	if err := cmp.Or(ctx.Err(), f.getError()); err != nil {
		return Variant{}, err
	}
	return v, nil
}
