package codegen

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/ecssim/ecssim/internal/aws"
)

// FormatTerraform is the template as HCL, for the AWS provider.
func (t *Template) FormatTerraform() []byte {
	file := hclwrite.NewEmptyFile()
	for _, v := range t.Variables {
		file.Body().AppendNewline()
		body := file.Body().AppendNewBlock("variable", []string{v.Label}).Body()
		body.SetAttributeRaw("type", hclwrite.TokensForIdentifier("string"))
		body.SetAttributeValue("description", cty.StringVal(v.Description))
		if v.Default != "" {
			body.SetAttributeValue("default", cty.StringVal(v.Default))
		}
	}
	for _, r := range t.Resources {
		file.Body().AppendNewline()
		body := file.Body().AppendNewBlock("resource", []string{r.Kind.GetType().Terraform, r.Label}).Body()
		if r.Target != nil {
			for _, name := range []string{"service_namespace", "resource_id", "scalable_dimension"} {
				body.SetAttributeRaw(name, buildAttributeReference(r.Target, name))
			}
		}
		writeBlock(body, r.Block, r.Kind == aws.Alarm)
	}
	return append([]byte(t.formatHeader()), hclwrite.Format(file.Bytes())...)
}

// getArgumentName returns Terraform's name for a property.
func getArgumentName(name string, inAlarm bool) string {
	switch {
	case name == "PolicyName" || name == "ScheduledActionName":
		return "name"
	case name == "Dimensions" || name == "Metrics" && !inAlarm:
		return toSnakeCase(name)
	}
	for argument, apiName := range aws.RenamedArguments {
		if apiName == name {
			return argument
		}
	}
	return toSnakeCase(name)
}

// writeBlock follows the API's structure, except in an alarm, where dimensions are a map
// and a query's statistic and period are inside its metric block.
func writeBlock(body *hclwrite.Body, b Block, inAlarm bool) {
	for _, p := range b {
		name := getArgumentName(p.Name, inAlarm)
		blocks, _ := p.Value.([]Block)
		if one, ok := p.Value.(Block); ok {
			blocks = []Block{one}
		}
		switch {
		case inAlarm && p.Name == "Dimensions":
			var pairs []hclwrite.ObjectAttrTokens
			for _, d := range blocks {
				key := hclwrite.TokensForIdentifier(d[0].Value.(string))
				pairs = append(pairs, hclwrite.ObjectAttrTokens{Name: key, Value: buildTokens(d[1].Value)})
			}
			body.SetAttributeRaw(name, hclwrite.TokensForObject(pairs))
		case inAlarm && p.Name == "MetricStat":
			writeBlock(body.AppendNewBlock("metric", nil).Body(), blocks[0], true)
		case inAlarm && p.Name == "Metric":
			writeBlock(body, blocks[0], true)
		case blocks != nil:
			for _, block := range blocks {
				writeBlock(body.AppendNewBlock(name, nil).Body(), block, inAlarm)
			}
		default:
			body.SetAttributeRaw(name, buildTokens(p.Value))
		}
	}
}

func buildAttributeReference(r *Resource, name string) hclwrite.Tokens {
	return hclwrite.TokensForTraversal(hcl.Traversal{
		hcl.TraverseRoot{Name: r.Kind.GetType().Terraform}, hcl.TraverseAttr{Name: r.Label}, hcl.TraverseAttr{Name: name}})
}

func buildTokens(value any) hclwrite.Tokens {
	switch v := value.(type) {
	case *Resource:
		return hclwrite.TokensForTuple([]hclwrite.Tokens{buildAttributeReference(v, "arn")})
	case *Variable:
		return hclwrite.TokensForTraversal(hcl.Traversal{hcl.TraverseRoot{Name: "var"}, hcl.TraverseAttr{Name: v.Label}})
	case Join:
		var text strings.Builder
		text.WriteString(`"`)
		for _, part := range v {
			if variable, ok := part.(*Variable); ok {
				part = "${var." + variable.Label + "}"
			}
			text.WriteString(part.(string))
		}
		return hclwrite.Tokens{{Type: hclsyntax.TokenQuotedLit, Bytes: []byte(text.String() + `"`)}}
	case bool:
		return hclwrite.TokensForValue(cty.BoolVal(v))
	case int:
		return hclwrite.TokensForValue(cty.NumberIntVal(int64(v)))
	case float64:
		return hclwrite.TokensForValue(cty.NumberFloatVal(v))
	}
	return hclwrite.TokensForValue(cty.StringVal(value.(string)))
}
