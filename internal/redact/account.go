package redact

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

const (
	accountDigits      = 12
	accountPlaceholder = "ACCOUNT"
)

var (
	digitRun    = regexp.MustCompile(`\d{12,}`) // an account number if it has no more than accountDigits
	globEscaper = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")
)

// MaskAccounts replaces each AWS account number in text with ACCOUNT.
func MaskAccounts(text string) string {
	return digitRun.ReplaceAllStringFunc(text, func(digits string) string {
		if len(digits) != accountDigits {
			return digits
		}
		return accountPlaceholder
	})
}

// MaskPath is MaskAccounts for a path that [UnmaskPath] must find again. It keeps
// a timestamp such as 202603021200, which may be all that distinguishes two files.
func MaskPath(path string) string {
	return digitRun.ReplaceAllStringFunc(path, func(digits string) string {
		if at, err := time.Parse("200601021504", digits); err == nil && at.Year()/100 == 20 {
			return digits
		}
		return MaskAccounts(digits)
	})
}

// UnmaskPath reverses [MaskPath]. It returns path unchanged if that exists,
// or unless exactly one path has account numbers in place of the placeholders.
func UnmaskPath(fsys fs.FS, path string) string {
	if _, err := fs.Stat(fsys, path); err == nil || !strings.Contains(path, accountPlaceholder) {
		return path
	}
	pattern := strings.ReplaceAll(globEscaper.Replace(filepath.ToSlash(path)), accountPlaceholder, strings.Repeat("[0-9]", accountDigits))
	if matches, _ := fs.Glob(fsys, pattern); len(matches) == 1 {
		return filepath.FromSlash(matches[0])
	}
	return path
}
