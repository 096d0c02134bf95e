package document

import (
	"bytes"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/proptest"
)

func renderToString(t testing.TB, write func(io.Writer) error) string {
	t.Helper()
	var out bytes.Buffer
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestWrappedFlagsAreValidShell(t *testing.T) {
	values := []string{"it's $HOME", "a=1", "注文 api=" + strings.Repeat("long ", 20)}
	flags := mapSlice(values, func(value string) string { return "--set " + format.ShellQuote(value) })
	var writer terminalWriter
	writer.writeFlags(flags)
	out, err := exec.Command("sh", "-c", strings.Replace(writer.String(), "Try:", `printf '%s\n'`, 1)).Output()
	expected := strings.Join(mapSlice(values, func(value string) string { return "--set\n" + value + "\n" }), "")
	if err != nil || string(out) != expected {
		t.Errorf("the shell read %q (%v), expected %q", out, err, expected)
	}
}

func TestTerminalOutputIsBoundedAndAligned(t *testing.T) {
	name := rapid.StringOfN(rapid.RuneFrom([]rune("ab -注文\x1b\n\t\u202e\u009b")), 0, 120, -1)
	proptest.Check(t, func(t *rapid.T) {
		a, b := name.Draw(t, "a"), name.Draw(t, "b")
		var page, out strings.Builder
		Page{Blocks: []Block{Summary{Failure, a, []string{b}}, Heading(a), Text(b)}}.WriteTerminal(&page)
		Page{Blocks: []Block{Table{[]string{"Variant", "Service", "Cost"}, [][]string{{a, b, "$1"}, {b, a, "$22"}}, 2}}}.WriteTerminal(&out)
		lineWidths := map[int]bool{}
		for line := range strings.SplitSeq(page.String()+out.String(), "\n") {
			if ansi.StringWidth(line) > terminalWidth || strings.ContainsAny(line, "\x1b\t\u202e\u009b") {
				t.Fatalf("line %q", line)
			}
			if strings.Contains(line, "$") {
				lineWidths[ansi.StringWidth(line)] = true
			}
		}
		if len(lineWidths) != 1 {
			t.Fatalf("the last column is not aligned:\n%s", out.String())
		}
	})
}

func TestMarkdownKeepsNamesAsText(t *testing.T) {
	for text, expected := range map[string]string{
		"a|b":            `a\|b`,
		"<img src=x>":    "&lt;img src=x&gt;",
		"[x](http://y)":  `\[x\](http:&#8203;//y)`,
		"@team *now*\n#": `@&#8203;team \*now\* \#&#8203;`,
		"1. first":       `1\. first`,
		"1.5 s":          "1.5 s",
	} {
		if actual := escapeMarkdown(text); actual != expected {
			t.Errorf("%q: actual %q, expected %q", text, actual, expected)
		}
	}
	if actual := renderToString(t, Page{Blocks: []Block{Code("```\nx")}}.WriteMarkdown); !strings.Contains(actual, "````\n```\nx\n````") {
		t.Errorf("code can close its own fence:\n%s", actual)
	}
}
