package aws

import (
	"path/filepath"

	"github.com/ecssim/ecssim/internal/aws/tree"
)

// readCLIOutput reads the output of an aws describe command, and reports whether d was one.
func (r *reader) readCLIOutput(d document) bool {
	add := func(kind Kind, n *tree.Node) {
		if kind == TargetGroup && n.GetField("DBProxyName") != nil { // RDS and ELB use the same keys
			kind = DBProxyTargetGroup
		}
		if len(r.Current) <= maxEntries { // readDocuments reports the limit
			resource := &Resource{Kind: kind, Format: CLI, File: d.file, Scope: filepath.Dir(d.file), Label: "unnamed", Node: n}
			normalizeDatabase(resource)
			r.Current = append(r.Current, resource)
		}
	}
	// The input of register-task-definition and create-service, which teams keep in their repositories.
	switch {
	case d.GetField("containerDefinitions") != nil:
		add(TaskDefinition, d.Node)
		return true
	case d.GetField("serviceName") != nil:
		add(Service, d.Node)
		return true
	}
	known := false
	if d.Kind == tree.List { // from --query with one key, such as --query ScalingActivities
		for _, item := range d.Items {
			if t, ok := findType(func(t Type) bool { return t.cli != "" && item.Get(t.arn) != nil }); ok {
				add(t.Kind, item)
				known = true
			}
		}
		return known
	}
	for _, field := range d.ListFields() {
		t, listed := findType(func(t Type) bool { return t.cli == field.Key && t.cli != "" })
		switch {
		case field.Key == "service" && field.GetField("serviceName") != nil:
			add(Service, field)
		case field.Key == "Attributes" && field.Kind == tree.List && FindAttribute(field, "idle_timeout.timeout_seconds") != nil:
			add(LoadBalancer, tree.NewMap().Put("LoadBalancerAttributes", field))
		case field.Key == "Attributes" && field.Kind == tree.List:
			add(GroupAttributes, tree.NewMap().Put("TargetGroupAttributes", field))
		case listed && (field.Kind == tree.List || t.Kind == TaskDefinition):
			for _, item := range field.ListItems() {
				if item.Kind == tree.Map {
					add(t.Kind, item)
				}
			}
		default:
			continue
		}
		known = true
	}
	if known && d.Get("NextToken") != nil {
		r.Notes.Addf("%s is truncated: it has a NextToken. Run its command again without --max-items or --no-paginate.",
			filepath.Base(d.file))
	}
	if n := len(d.Get("failures").ListItems()); known && n > 0 {
		r.Notes.Addf("%s lists %d services that AWS could not describe: check their names and --cluster.", filepath.Base(d.file), n)
	}
	return known
}

// FindAttribute returns the value for key in a list of Key and Value pairs.
func FindAttribute(list *tree.Node, key string) *tree.Node {
	for _, pair := range list.ListItems() {
		if pair.Get("Key").String() == key {
			return pair.Get("Value")
		}
	}
	return nil
}
