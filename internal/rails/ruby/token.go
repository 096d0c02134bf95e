package ruby

import (
	"regexp"
	"slices"
	"strings"
)

type tokenKind uint8

const (
	operatorToken tokenKind = iota // punctuation, and a keyword that opens no group
	separatorToken
	nameToken
	numberToken
	stringToken
	opaqueToken // a literal whose value is not computed, such as a regular expression
	groupToken  // brackets, or a keyword up to its end
)

type token struct {
	kind         tokenKind
	text         string // the opening bracket or keyword of a group
	line         int
	followsSpace bool
	children     []token // of a group
}

func (t token) isOperator(texts ...string) bool {
	return t.kind == operatorToken && slices.Contains(texts, t.text)
}

func (t token) isGroup(texts ...string) bool {
	return t.kind == groupToken && slices.Contains(texts, t.text)
}

// maxDepth bounds the nesting of groups and of expressions.
const maxDepth = 100

var (
	spacePattern    = regexp.MustCompile(`^(?:[ \t\r]+|\\\r?\n|#[^\n]*|\n=begin(?s:.*?)\n=end[^\n]*|\n__END__(?s:.*))`)
	namePattern     = regexp.MustCompile(`^[@$]*[\pL_][\pL\pM\d_]*[?!]?`)
	numberPattern   = regexp.MustCompile(`^\d\w*(\.\d+)?`)
	heredocPattern  = regexp.MustCompile(`^<<[-~]?["']?([A-Z_]+)["']?`)
	percentPattern  = regexp.MustCompile(`^%[wWiIqQrx]?[\[({<|!/]`)
	operatorPattern = regexp.MustCompile(`^(?s:\|\|=?|&&=?|&\.|::|=>|->|===?|=~|![=~]|<=>|<<|\*\*|\.\.\.?|[-+*/<>]=|.)`)

	closers         = map[string]string{"(": ")", "[": "]", "{": "}", "<": ">"}
	modifiers       = []string{"if", "unless", "while", "until"}
	blockKeywords   = []string{"case", "begin", "def", "class", "module", "for", "do"}
	operatorKeyword = []string{"and", "or", "not", "then", "else", "elsif", "when", "in", "rescue", "ensure", "end"}
)

// tokenizer converts source to a tree of groups.
type tokenizer struct {
	source      string // the unread part
	line        int
	heredocTags []string // whose bodies start on the next line
	errorLine   int      // of the first unbalanced group or literal; 0 if there is none
}

func (z *tokenizer) consumeText(length int) string {
	text := z.source[:length]
	z.source, z.line = z.source[length:], z.line+strings.Count(text, "\n")
	return text
}

func (z *tokenizer) recordError(line int) {
	if z.source = ""; z.errorLine == 0 {
		z.errorLine = line
	}
}

// readGroup returns the tokens up to closer, which is "" for the end of the source.
func (z *tokenizer) readGroup(closer string, depth int) (tokens []token) {
	startLine := z.line
	for z.source != "" && depth <= maxDepth {
		previous := token{kind: separatorToken}
		if len(tokens) > 0 {
			previous = tokens[len(tokens)-1]
		}
		t := z.readToken(previous)
		isStart := previous.kind <= separatorToken
		switch {
		case t.isOperator(closer):
			return tokens
		case t.isOperator(")", "]", "}", "end"):
			z.recordError(t.line)
		case t.isOperator("(", "[", "{"):
			t.kind, t.children = groupToken, z.readGroup(closers[t.text], depth+1)
		case t.isOperator(blockKeywords...), t.isOperator(modifiers...) && isStart:
			t.kind, t.children = groupToken, z.readGroup("end", depth+1)
		case t.text == "\n" && t.kind == separatorToken && previous.kind == operatorToken && !previous.isOperator("|", "rescue"):
			continue // the expression continues on the next line
		case t.isOperator(".", "&.") && previous.kind == separatorToken && len(tokens) > 0:
			tokens = tokens[:len(tokens)-1]
		}
		tokens = append(tokens, t)
	}
	if closer != "" {
		z.recordError(startLine)
	}
	return tokens
}

func (z *tokenizer) readToken(previous token) (t token) {
	for space := spacePattern.FindString(z.source); space != ""; space = spacePattern.FindString(z.source) {
		t.followsSpace = z.consumeText(len(space)) != ""
	}
	t.line = z.line
	source, isValueExpected := z.source, previous.kind <= separatorToken
	name := namePattern.FindString(strings.TrimPrefix(source, ":"))
	switch {
	case source == "":
		t.kind = separatorToken
	case source[0] == '\n' || source[0] == ';':
		t.kind, t.text = separatorToken, z.consumeText(1)
		z.skipHeredocs()
	case source[0] == ':' && name != "" && (isValueExpected || t.followsSpace):
		t.kind, t.text = stringToken, z.consumeText(1 + len(name))[1:]
	case source[0] != ':' && name != "":
		t.kind, t.text = nameToken, z.consumeText(len(name))
		isKeyword := slices.Contains(modifiers, name) || slices.Contains(blockKeywords, name) || slices.Contains(operatorKeyword, name)
		if isKeyword && !previous.isOperator(".", "&.") && !strings.HasPrefix(z.source, ":") {
			t.kind = operatorToken
		}
	case numberPattern.MatchString(source):
		t.kind, t.text = numberToken, z.consumeText(len(numberPattern.FindString(source)))
	case strings.IndexByte("\"'`", source[0]) >= 0, source[0] == '/' && isValueExpected:
		t.kind, t.text = stringToken, z.readDelimited(source[0] != '\'')
		if source[0] == '/' || source[0] == '`' || strings.Contains(t.text, `\`) || source[0] == '"' && strings.Contains(t.text, "#{") {
			t.kind = opaqueToken
		}
	case percentPattern.MatchString(source) && (isValueExpected || t.followsSpace):
		prefix := z.consumeText(len(percentPattern.FindString(source)) - 1)
		t.kind, t.text = opaqueToken, z.readDelimited(false)
		if prefix == "%w" || prefix == "%i" {
			for word := range strings.FieldsSeq(t.text) {
				t.children = append(t.children, token{kind: stringToken, text: word, line: t.line}, token{text: ","})
			}
			t.kind, t.text = groupToken, "["
		}
	case heredocPattern.MatchString(source):
		match := heredocPattern.FindStringSubmatch(source)
		t.kind, t.text, z.heredocTags = opaqueToken, z.consumeText(len(match[0])), append(z.heredocTags, match[1])
	default:
		t.text = z.consumeText(len(operatorPattern.FindString(source)))
	}
	return t
}

// readDelimited reads a literal from its opening delimiter, and returns its content.
func (z *tokenizer) readDelimited(isInterpolated bool) string {
	opener, closer := z.source[0], z.source[0]
	if bracket, ok := closers[string(opener)]; ok {
		closer = bracket[0]
	}
	for i, depth := 1, 1; i < len(z.source); i++ {
		switch c := z.source[i]; {
		case c == '\\':
			i++
		case isInterpolated && strings.HasPrefix(z.source[i:], "#{"):
			length := strings.IndexByte(z.source[i:], '}')
			if length < 0 {
				length = len(z.source)
			}
			i += length
		case c == closer:
			if depth--; depth == 0 {
				return z.consumeText(i + 1)[1:i]
			}
		case c == opener:
			depth++
		}
	}
	z.recordError(z.line)
	return ""
}

func (z *tokenizer) skipHeredocs() {
	for len(z.heredocTags) > 0 && z.source != "" {
		line, _, _ := strings.Cut(z.source, "\n")
		if z.consumeText(min(len(line)+1, len(z.source))); strings.TrimSpace(line) == z.heredocTags[0] {
			z.heredocTags = z.heredocTags[1:]
		}
	}
}

// splitTokens returns the non-empty runs of tokens between those that match isDelimiter.
func splitTokens(tokens []token, isDelimiter func(token) bool) (runs [][]token) {
	start := 0
	for i := 0; i <= len(tokens); i++ {
		if i == len(tokens) || isDelimiter(tokens[i]) {
			if i > start {
				runs = append(runs, tokens[start:i])
			}
			start = i + 1
		}
	}
	return runs
}

// findLastOperator returns the index of the last binary operator among texts, or -1.
func findLastOperator(tokens []token, texts ...string) int {
	for i := len(tokens) - 1; i > 0; i-- {
		if tokens[i].isOperator(texts...) && tokens[i-1].kind != operatorToken {
			return i
		}
	}
	return -1
}
