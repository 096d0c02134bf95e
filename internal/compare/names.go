package compare

import (
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/scenarios"
)

// MergeVariants lists the variants of the files in order, under unique names.
// They keep their names if those are unique. Otherwise the only variant of a file
// is named FILE, and each of several FILE:VARIANT.
func MergeVariants(files []*scenarios.Scenario) []scenarios.Variant {
	var variants []scenarios.Variant
	usedNames := map[string]bool{}
	for _, file := range files {
		for _, variant := range file.Variants {
			variants, usedNames[variant.Name] = append(variants, variant), true
		}
	}
	if len(usedNames) == len(variants) {
		return variants
	}
	variants = nil
	clear(usedNames)
	for _, file := range files {
		for _, variant := range file.Variants {
			name := findUniqueSuffix(file.Path, files)
			if len(file.Variants) > 1 {
				name += ":" + variant.Name
			}
			variant.Name = format.UniqueName(name, "#", func(candidate string) bool { return usedNames[candidate] })
			usedNames[variant.Name], variant.Config.Name = true, variant.Name
			variants = append(variants, variant)
		}
	}
	return variants
}

// findUniqueSuffix returns the fewest trailing elements of path that distinguish it from the other files.
func findUniqueSuffix(path string, files []*scenarios.Scenario) string {
	for length := 1; ; length++ {
		collides := slices.ContainsFunc(files, func(other *scenarios.Scenario) bool {
			return getPathSuffix(other.Path, length) == getPathSuffix(path, length) && getPathSuffix(other.Path, math.MaxInt) != getPathSuffix(path, math.MaxInt)
		})
		if !collides {
			return getPathSuffix(path, length)
		}
	}
}

// getPathSuffix returns the last length elements of path, without its extension.
func getPathSuffix(path string, length int) string {
	elements := strings.Split(filepath.ToSlash(strings.TrimSuffix(filepath.Clean(path), filepath.Ext(path))), "/")
	return strings.Join(elements[max(0, len(elements)-length):], "/")
}
