package terraform

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/ecssim/ecssim/internal/inputfile"
)

// parseFile parses a configuration or variables file in either of Terraform's syntaxes.
// Its syntax tree stays in memory, so each node counts as a new value.
func (e *evaluator) parseFile(path string) (*hclsyntax.Body, error) {
	if e.err != nil {
		return nil, e.err
	}
	isJSON, maxBytes := strings.HasSuffix(path, ".json"), int64(maxHCLSize)
	if isJSON {
		maxBytes = maxFileSize
	}
	text, err := inputfile.ReadText(e.fsys, path, maxBytes)
	if err != nil {
		return nil, err
	} else if isJSON {
		return e.parseJSONFile(path, text)
	} else if err := checkNesting(text, position{path, 1}, hclsyntax.LexConfig); err != nil {
		return nil, err
	}
	file, diagnostics := hclsyntax.ParseConfig(text, path, hcl.InitialPos)
	if diagnostics.HasErrors() {
		return nil, convertDiagnostics(position{path, 1}, diagnostics)
	}
	body := file.Body.(*hclsyntax.Body)
	hclsyntax.VisitAll(body, func(hclsyntax.Node) hcl.Diagnostics {
		e.stepCount += stepsPerNewValue
		return nil
	})
	e.countSteps(position{file: path}, 0)
	return body, e.err
}

func parseTemplate(text string, at position) (hclsyntax.Expression, *inputfile.Error) {
	return parseFragment([]byte(text), at, hclsyntax.LexTemplate, hclsyntax.ParseTemplate)
}

func parseExpression(text string, at position) (hclsyntax.Expression, *inputfile.Error) {
	return parseFragment([]byte(text), at, hclsyntax.LexExpression, hclsyntax.ParseExpression)
}

// parser is the signature of hclsyntax's functions that lex or parse text.
type parser[T any] func(text []byte, file string, start hcl.Pos) (T, hcl.Diagnostics)

func parseFragment(text []byte, at position, lex parser[hclsyntax.Tokens], parse parser[hclsyntax.Expression]) (hclsyntax.Expression, *inputfile.Error) {
	if err := checkNesting(text, at, lex); err != nil {
		return nil, err
	}
	expression, diagnostics := parse(text, at.file, hcl.Pos{Line: at.line, Column: 1})
	if diagnostics.HasErrors() {
		return nil, convertDiagnostics(at, diagnostics)
	}
	return expression, nil
}

// convertDiagnostics returns the first error, without its detail, which may quote a secret.
func convertDiagnostics(at position, diagnostics hcl.Diagnostics) *inputfile.Error {
	first := diagnostics[0]
	if first.Subject != nil {
		at = getPosition(*first.Subject)
	}
	summary, _, _ := strings.Cut(first.Summary, ` "`)
	return &inputfile.Error{Path: at.file, Line: at.line, Message: "not valid HCL: " + strings.ToLower(summary) + "; terraform validate has the details"}
}

// maxRecursiveTokens bounds the tokens, other than brackets, at which hcl's parser recurses.
const maxRecursiveTokens = 20_000

// checkNesting rejects text that could exhaust the stack or the memory of hcl's recursive parser, which has no limit of its own.
func checkNesting(text []byte, at position, lex parser[hclsyntax.Tokens]) *inputfile.Error {
	bracketCount := bytes.Count(text, []byte("{")) + bytes.Count(text, []byte("[")) + bytes.Count(text, []byte("("))
	if len(text) <= maxRecursiveTokens && bracketCount <= maxNesting { // this saves lexing most files twice
		return nil
	} else if len(text) > maxHCLSize {
		return &inputfile.Error{Path: at.file, Line: at.line, Message: fmt.Sprintf("exceeds the limit of %d MiB for a template or expression; split it", maxHCLSize>>20)}
	}
	tokens, _ := lex(text, at.file, hcl.Pos{Line: at.line, Column: 1})
	depth, recursiveCount := 0, 0
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenTemplateInterp:
			depth++
		case hclsyntax.TokenTemplateControl:
			depth, recursiveCount = depth+1, recursiveCount+1
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			depth = max(0, depth-1)
		case hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenQuestion, hclsyntax.TokenStar:
			recursiveCount++
		}
		if depth > maxNesting || recursiveCount > maxRecursiveTokens {
			return &inputfile.Error{Path: at.file, Line: token.Range.Start.Line, Message: fmt.Sprintf(
				"exceeds the limit of %d nested brackets or %d operators; split the expression or the file", maxNesting, maxRecursiveTokens)}
		}
	}
	return nil
}
