package output

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// manifestName is the file that lists a directory's report, in the format of sha256sum.
const manifestName = ".ecssim.sha256"

type manifest []manifestEntry

type manifestEntry struct{ checksum, name string }

// newManifestEntry reads a file. One that cannot be read has an empty checksum,
// which no listed entry has.
func newManifestEntry(directory, name string) manifestEntry {
	content, err := os.ReadFile(filepath.Join(directory, name))
	if err != nil {
		return manifestEntry{name: name}
	}
	return manifestEntry{fmt.Sprintf("%x", sha256.Sum256(content)), name}
}

// readManifest returns nil if the directory has no manifest.
func readManifest(directory string) (entries manifest) {
	content, _ := os.ReadFile(filepath.Join(directory, manifestName))
	for line := range strings.Lines(string(content)) {
		if fields := strings.Fields(line); len(fields) == 2 {
			entries = append(entries, manifestEntry{fields[0], fields[1]})
		}
	}
	return entries
}

func (m manifest) hasName(name string) bool {
	return slices.ContainsFunc(m, func(entry manifestEntry) bool { return entry.name == name })
}

// write replaces the manifest of directory atomically.
func (m manifest) write(temporaryDirectory, directory string) error {
	var content []byte
	for _, entry := range m {
		content = fmt.Appendf(content, "%s  %s\n", entry.checksum, entry.name)
	}
	temporaryPath := filepath.Join(temporaryDirectory, manifestName)
	if err := os.WriteFile(temporaryPath, content, 0o666); err != nil {
		return err
	}
	return os.Rename(temporaryPath, filepath.Join(directory, manifestName))
}
