package terraform

import (
	"errors"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/ecssim/ecssim/internal/aws/tree"
	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/repository"
)

// labelCounts has the number of labels of each top-level block that is read.
var labelCounts = map[string]int{"resource": 2, "data": 2, "module": 1, "variable": 1, "output": 1, "provider": 1, "locals": 0}

// jsonConverter converts Terraform's JSON syntax to the native syntax tree. Without the provider's schema
// a nested block cannot be told from an argument, so it becomes an argument whose value is an object.
type jsonConverter struct {
	file string
	err  *inputfile.Error // the first
}

func (e *evaluator) parseJSONFile(path string, text []byte) (*hclsyntax.Body, error) {
	documents, err := tree.ParseJSON(text)
	if syntaxError, ok := errors.AsType[*tree.Error](err); ok {
		return nil, &inputfile.Error{Path: path, Line: syntaxError.Line, Message: "not valid JSON"}
	} else if err != nil || len(documents) != 1 || documents[0].Kind != tree.Map {
		return nil, &inputfile.Error{Path: path, Message: "must hold one JSON object"}
	}
	documents[0].Walk(func(n *tree.Node) { e.stepCount += stepsPerNewValue * (1 + strings.Count(n.Text, "{")) })
	if !e.countSteps(position{file: path}, 0) {
		return nil, e.err
	}
	c, body := &jsonConverter{file: path}, &hclsyntax.Body{Attributes: hclsyntax.Attributes{}}
	for _, field := range documents[0].Items {
		if !repository.IsTerraformConfig(path) {
			body.Attributes[field.Key] = c.convertAttribute(field, false)
		} else if labelCount, ok := labelCounts[field.Key]; ok {
			body.Blocks = append(body.Blocks, c.convertBlocks(field.Key, nil, labelCount, field)...)
		}
	}
	if c.err != nil {
		return nil, c.err
	}
	return body, nil
}

func (c *jsonConverter) getRange(n *tree.Node) hcl.Range {
	start := hcl.Pos{Line: int(n.Line)}
	return hcl.Range{Filename: c.file, Start: start, End: start}
}

// convertBlocks returns the blocks in n, which has one level of objects for each missing label.
func (c *jsonConverter) convertBlocks(blockType string, labels []string, labelCount int, n *tree.Node) (blocks hclsyntax.Blocks) {
	for _, item := range n.ListItems() {
		if len(labels) == labelCount {
			blocks = append(blocks, &hclsyntax.Block{Type: blockType, Labels: labels, TypeRange: c.getRange(item), Body: c.convertBody(blockType, item)})
			continue
		}
		for _, field := range item.ListFields() {
			blocks = append(blocks, c.convertBlocks(blockType, append(slices.Clone(labels), field.Key), labelCount, field)...)
		}
	}
	return blocks
}

func (c *jsonConverter) convertBody(blockType string, n *tree.Node) *hclsyntax.Body {
	body := &hclsyntax.Body{Attributes: hclsyntax.Attributes{}}
	for _, field := range n.ListFields() {
		hasBlocks := blockType != "locals" && blockType != "module" && blockType != "variable" && blockType != "output"
		switch {
		case field.Key == "//":
		case hasBlocks && field.Key == "dynamic":
			body.Blocks = append(body.Blocks, c.convertBlocks(field.Key, nil, 1, field)...)
		case hasBlocks && (field.Key == "lifecycle" || blockType == "dynamic" && field.Key == "content" || hasDynamicBlock(field)):
			body.Blocks = append(body.Blocks, c.convertBlocks(field.Key, nil, 0, field)...)
		case blockType == "variable" && field.Key == "type", blockType == "dynamic" && field.Key == "iterator":
			if expression, err := parseExpression(field.Text, getPosition(c.getRange(field))); err == nil {
				body.Attributes[field.Key] = &hclsyntax.Attribute{Name: field.Key, Expr: expression, SrcRange: c.getRange(field)}
			}
		default:
			body.Attributes[field.Key] = c.convertAttribute(field, blockType != "variable")
		}
	}
	return body
}

func hasDynamicBlock(n *tree.Node) bool {
	return n.GetField("dynamic") != nil || slices.ContainsFunc(n.Items, hasDynamicBlock)
}

func (c *jsonConverter) convertAttribute(n *tree.Node, hasTemplates bool) *hclsyntax.Attribute {
	return &hclsyntax.Attribute{Name: n.Key, Expr: c.convertExpression(n, hasTemplates), SrcRange: c.getRange(n)}
}

// convertExpression converts a JSON value. Its strings are templates if hasTemplates is true.
func (c *jsonConverter) convertExpression(n *tree.Node, hasTemplates bool) hclsyntax.Expression {
	literal := &hclsyntax.LiteralValueExpr{Val: cty.NullVal(cty.DynamicPseudoType), SrcRange: c.getRange(n)}
	switch {
	case n.Kind == tree.List:
		tuple := &hclsyntax.TupleConsExpr{SrcRange: literal.SrcRange}
		for _, item := range n.Items {
			tuple.Exprs = append(tuple.Exprs, c.convertExpression(item, hasTemplates))
		}
		return tuple
	case n.Kind == tree.Map:
		object := &hclsyntax.ObjectConsExpr{SrcRange: literal.SrcRange}
		for _, item := range n.Items {
			key := &tree.Node{Kind: tree.Text, IsString: true, Line: item.Line, Text: item.Key}
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{
				KeyExpr: c.convertExpression(key, hasTemplates), ValueExpr: c.convertExpression(item, hasTemplates)})
		}
		return object
	case n.Kind == tree.Null:
	case n.IsString && !(hasTemplates && strings.Contains(n.Text, "{")):
		literal.Val = cty.StringVal(n.Text)
	default:
		parse := parseExpression // a number or a bool
		if n.IsString {
			parse = parseTemplate
		}
		expression, err := parse(n.Text, getPosition(literal.SrcRange))
		if err == nil {
			return expression
		} else if c.err == nil {
			c.err = err
		}
	}
	return literal
}
