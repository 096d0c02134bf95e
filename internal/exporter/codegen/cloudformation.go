package codegen

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ecssim/ecssim/internal/aws"
)

// FormatCloudFormation is the template as YAML.
func (t *Template) FormatCloudFormation() ([]byte, error) {
	var parameters, resources Block
	for _, v := range t.Variables {
		p := NewBlock("Type", "String").With("Description", v.Description)
		if v.Default != "" {
			p.Add("Default", v.Default)
		}
		parameters.Add(toPascalCase(v.Label), p)
	}
	// In CloudFormation, scheduled actions are a property of the scalable target.
	actions := map[*Resource][]Block{}
	for _, r := range t.Resources {
		if r.Kind == aws.ScheduledAction {
			actions[r.Target] = append(actions[r.Target], r.Block)
		}
	}
	for _, r := range t.Resources {
		properties := r.Block
		switch {
		case r.Kind == aws.ScheduledAction:
			continue
		case r.Target != nil:
			properties = properties.With("ScalingTargetId", &Variable{Label: r.Target.Label})
		case actions[r] != nil:
			properties = properties.With("ScheduledActions", actions[r])
		}
		resources.Add(toPascalCase(r.Label), NewBlock("Type", r.Kind.GetType().CloudFormation).With("Properties", properties))
	}
	root, err := buildYAMLNode(NewBlock("AWSTemplateFormatVersion", "2010-09-09").With("Parameters", parameters).With("Resources", resources))
	if err != nil {
		return nil, err
	}
	text := bytes.NewBufferString(t.formatHeader())
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return nil, err
	}
	return text.Bytes(), encoder.Close()
}

func buildYAMLNode(value any) (*yaml.Node, error) {
	n := &yaml.Node{Kind: yaml.ScalarNode}
	var items []any
	switch v := value.(type) {
	case Block:
		n.Kind = yaml.MappingNode
		for _, p := range v {
			items = append(items, p.Name, p.Value)
		}
	case []Block:
		n.Kind = yaml.SequenceNode
		for _, b := range v {
			items = append(items, b)
		}
	case *Resource:
		n.Kind, items = yaml.SequenceNode, []any{&Variable{Label: v.Label}}
	case *Variable:
		n.Tag, n.Value = "!Ref", toPascalCase(v.Label)
	case Join:
		n.Tag = "!Sub"
		for _, part := range v {
			if variable, ok := part.(*Variable); ok {
				part = "${" + toPascalCase(variable.Label) + "}"
			}
			n.Value += part.(string)
		}
	case float64: // YAML 1.1 reads 1e+06 as text
		n.Value = strconv.FormatFloat(v, 'f', -1, 64)
	default:
		if s, ok := v.(string); ok && strings.Contains(s, "{{") {
			return nil, fmt.Errorf("CloudFormation could interpret %q as a dynamic reference, and has no way to escape one; rename it", s)
		}
		return n, n.Encode(v)
	}
	for _, item := range items {
		child, err := buildYAMLNode(item)
		if err != nil {
			return nil, err
		}
		n.Content = append(n.Content, child)
	}
	return n, nil
}
