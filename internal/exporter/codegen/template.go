// Package codegen writes AWS resources as Terraform or CloudFormation. Resources
// are described once, with the names of AWS's API. Text stays text in both.
package codegen

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/redact"
)

// Template is a list of resources and the variables that they use.
type Template struct {
	Comments  []string
	Variables []*Variable
	Resources []*Resource

	labels map[string]bool
}

// Variable is a Terraform variable or a CloudFormation parameter.
type Variable struct {
	Label, Description string
	Default            string // empty for no default
}

// Resource is one resource to create.
type Resource struct {
	Kind   aws.Kind
	Label  string
	Target *Resource // the scalable target of a policy or a scheduled action
	Block
}

// Block is an ordered list of properties.
type Block []Property

// Property is a name and a value: a string, bool, int, float64, Block, []Block, *Variable,
// Join, or a *Resource, which is written as a list that holds its ARN.
type Property struct {
	Name  string
	Value any
}

// Join concatenates strings and variables. The strings are not escaped, so they must be constants or labels.
type Join []any

// Add appends a property.
func (b *Block) Add(name string, value any) { *b = append(*b, Property{name, value}) }

// With returns a copy of the block with one more property.
func (b Block) With(name string, value any) Block {
	return append(b[:len(b):len(b)], Property{name, value})
}

// NewBlock returns a block with one property.
func NewBlock(name string, value any) Block { return Block{{name, value}} }

var (
	nonLabelCharacters = regexp.MustCompile(`[^a-z0-9]+`)
	wordBoundary       = regexp.MustCompile(`([a-z]|OK)([A-Z])`)
)

// AllocateLabel joins words into a snake_case name that is unique in the template, in both formats.
func (t *Template) AllocateLabel(words ...string) string {
	label := strings.Trim(nonLabelCharacters.ReplaceAllString(strings.ToLower(redact.MaskAccounts(strings.Join(words, "_"))), "_"), "_")
	label = label[:min(len(label), 100)]
	if label == "" || label[0] <= '9' {
		label = "ecs_" + label
	}
	if t.labels == nil {
		t.labels = map[string]bool{}
	}
	uniqueLabel := format.UniqueName(label, "_", func(candidate string) bool { return t.labels[toPascalCase(candidate)] })
	t.labels[toPascalCase(uniqueLabel)] = true
	return uniqueLabel
}

func toPascalCase(label string) string {
	var b strings.Builder
	for word := range strings.FieldsFuncSeq(label, func(r rune) bool { return r == '_' }) {
		b.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return b.String()
}

func toSnakeCase(name string) string {
	return strings.ToLower(wordBoundary.ReplaceAllString(name, "${1}_$2"))
}

// formatHeader returns the comments, one per line, without control characters or account numbers.
func (t *Template) formatHeader() string {
	var b strings.Builder
	for _, comment := range t.Comments {
		b.WriteString("# " + strings.Join(strings.FieldsFunc(redact.MaskAccounts(comment), func(r rune) bool { return !strconv.IsPrint(r) }), " ") + "\n")
	}
	return b.String()
}
