package plots

import (
	"cmp"
	"fmt"
	"image/color"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/flopp/go-findfont"
	xfont "golang.org/x/image/font"
	"golang.org/x/image/font/opentype"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
)

// defaultFont is bundled with gonum/plot, and covers Latin, Greek and Cyrillic.
var defaultFont = font.Font{Typeface: "Liberation", Variant: "Sans"}

// FindMissingGlyphs lists the characters of the figure that no font on this computer
// has. A PNG shows their code points instead; an SVG keeps them as text.
func (f Figure) FindMissingGlyphs() string {
	texts := []string{f.Title, f.Subtitle, f.X.Label}
	for _, panel := range f.Panels {
		texts = append(texts, panel.Title, panel.formatNote())
		for _, mark := range panel.Marks {
			texts = append(texts, mark.Label)
		}
		for _, s := range panel.Series {
			if texts = append(texts, s.Name); s.Shape == Marked {
				texts = append(texts, s.Labels...)
			}
		}
	}
	var missing []rune
	for _, s := range texts {
		_, missingRunes := selectFont(sanitizeLabel(s))
		missing = append(missing, missingRunes...)
	}
	slices.Sort(missing)
	return string(slices.Compact(missing))
}

// sanitizeLabel keeps a label on one line, and valid in XML.
func sanitizeLabel(s string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, s)
}

// label is text with a font that can draw it.
type label struct {
	text.Style
	text string
}

// newLabel replaces the characters that no font has with their code points, unless a viewer will
// supply the glyphs.
func newLabel(s string, size vg.Length, isBold bool, foreground color.Color, viewerHasFonts bool) label {
	s = sanitizeLabel(s)
	face, missingRunes := selectFont(s)
	for _, r := range missingRunes {
		if !viewerHasFonts {
			s = strings.ReplaceAll(s, string(r), fmt.Sprintf("[%U]", r))
		}
	}
	if face.Size = size; isBold {
		face.Weight = xfont.WeightBold
	}
	return label{text.Style{Color: foreground, Font: face, Handler: text.Plain{Fonts: font.DefaultCache}}, s}
}

func (l label) getWidth() vg.Length { return l.Width(l.text) }

// truncateToWidth shortens the label with an ellipsis until it fits availableWidth.
func (l label) truncateToWidth(availableWidth vg.Length) label {
	runes := []rune(l.text)
	for len(runes) > 0 && l.getWidth() > availableWidth {
		runes = runes[:min(len(runes)-1, int(vg.Length(len(runes))*max(0, availableWidth)/l.getWidth()))]
		l.text = string(runes) + "…"
	}
	return l
}

// fontCache records the results of searching the system's fonts.
var fontCache struct {
	sync.Mutex
	loaded []font.Font
	absent map[rune]bool // no font has these
}

// selectFont returns the font that lacks the fewest characters of s, and those characters.
func selectFont(s string) (best font.Font, missingRunes []rune) {
	findMissing := func(f font.Font) []rune { return findMissingGlyphs(font.DefaultCache.Lookup(f, 0).Face, []rune(s)) }
	if best, missingRunes = defaultFont, findMissing(defaultFont); len(missingRunes) == 0 {
		return best, nil
	}
	fontCache.Lock()
	defer fontCache.Unlock()
	for i := 0; len(missingRunes) > 0 && (i < len(fontCache.loaded) || loadFont(missingRunes)); i++ {
		if remaining := findMissing(fontCache.loaded[i]); len(remaining) < len(missingRunes) {
			best, missingRunes = fontCache.loaded[i], remaining
		}
	}
	return best, missingRunes
}

func findMissingGlyphs(f *opentype.Font, runes []rune) []rune {
	return slices.DeleteFunc(slices.Clone(runes), func(r rune) bool {
		glyph, err := f.GlyphIndex(nil, r)
		return err == nil && glyph != 0
	})
}

// loadFont adds the first font, not yet loaded, that has any of the characters.
func loadFont(runes []rune) bool {
	runes = slices.DeleteFunc(slices.Clone(runes), func(r rune) bool { return fontCache.absent[r] })
	if len(runes) == 0 {
		return false
	}
	for _, path := range listFontFiles() {
		name := font.Font{Typeface: font.Typeface(path)}
		if slices.Contains(fontCache.loaded, name) {
			continue
		}
		if face := openFont(path, runes); face != nil {
			font.DefaultCache.Add(font.Collection{{Font: name, Face: face}})
			fontCache.loaded = append(fontCache.loaded, name)
			return true
		}
	}
	if fontCache.absent == nil {
		fontCache.absent = map[rune]bool{}
	}
	for _, r := range runes {
		fontCache.absent[r] = true
	}
	return false
}

// openFont returns nil unless the file is an outline font with Latin letters and some
// of the characters. The file then stays open, since glyphs are read on demand.
func openFont(path string, runes []rune) *opentype.Font {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	if collection, err := opentype.ParseCollectionReaderAt(file); err == nil {
		face, err := collection.Font(0)
		if err == nil && len(findMissingGlyphs(face, runes)) < len(runes) && len(findMissingGlyphs(face, []rune("a0%"))) == 0 {
			return face
		}
	}
	file.Close()
	return nil
}

// listFontFiles lists the system's fonts, with the usual Japanese text faces of
// Linux, macOS and Windows first.
var listFontFiles = sync.OnceValue(func() []string {
	preferred := regexp.MustCompile(`(?i)^(NotoSans(CJK|JP).*Regular|Mplus1-Regular|ipa(ex)?g|YuGothR|meiryo\.|.* W3\.|Arial Unicode)`)
	getRank := func(path string) int {
		switch name := filepath.Base(path); {
		case preferred.MatchString(name):
			return 0
		case strings.Contains(strings.ToLower(name), "regular"):
			return 1
		}
		return 2
	}
	files := findfont.List()
	slices.SortStableFunc(files, func(a, b string) int { return cmp.Compare(getRank(a), getRank(b)) })
	return files
})
