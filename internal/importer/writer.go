package importer

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/redact"
	"github.com/ecssim/ecssim/policy"
	"github.com/ecssim/ecssim/scenarios"
)

// The variants that a plan makes.
const (
	currentVariant = "current"
	plannedVariant = "planned"
)

// writeScenario formats the current services as the base, and a plan's changes as a variant.
func writeScenario(d *diagnostics, current, planned []*service, inventory *aws.Inventory) (*Result, error) {
	d.addNote("Assumed: the default boot_time. Set the real one to see whether new tasks pass their health checks in time.")
	base, variant := shareRegion(listEntries(current), listEntries(planned))
	if err := cmp.Or(validateLimits(base), validateLimits(variant)); err != nil {
		return nil, err
	}
	return formatScenario(d, base, variant, listServiceNames(slices.Concat(current, planned)), inventory), nil
}

// shareRegion moves the first service's region to the top level of both lists, where an extending file or --set overrides
// it, and where it applies to a planned service whose ARN is unknown. A service in another region keeps its own key.
func shareRegion(base, planned []entry) (_, _ []entry) {
	isRegion := func(e entry) bool { return e.path == e.getTablePath()+"."+regionKey }
	all := slices.Concat(base, planned)
	index := slices.IndexFunc(all, isRegion)
	replaceRegions := func(entries []entry) []entry {
		if index < 0 || entries == nil {
			return entries
		}
		shared := entry{regionKey, all[index].value, all[index].comment}
		return append(slices.DeleteFunc(entries, func(e entry) bool { return isRegion(e) && e.value == shared.value }), shared)
	}
	return replaceRegions(base), replaceRegions(planned)
}

// validateLimits checks the limits on a whole scenario, such as its total thread count.
// Each key was validated when it was set, and traffic files when they were read.
func validateLimits(entries []entry) error {
	if entries == nil {
		return nil
	}
	_, err := parseEntries(entries)
	if list, ok := errors.AsType[scenarios.Errors](err); ok {
		return fmt.Errorf("the imported scenario is invalid: %s", redact.MaskAccounts(list[0].Key+": "+list[0].Message))
	}
	return err
}

// parseEntries loads entries as a scenario that may lack traffic.
func parseEntries(entries []entry) (*scenarios.Scenario, error) {
	var document scenarios.Document
	for _, e := range entries {
		if !e.isTrafficFileKey() {
			document.Set(e.path, e.value, "")
		}
	}
	return scenarios.Parse("import", "", []byte(document.String()), scenarios.Options{Incomplete: true})
}

func (e entry) isTrafficFileKey() bool {
	key, traffic := strings.CutPrefix(e.path, e.getTablePath()+".traffic.")
	return traffic && key != "rate" && key != "points"
}

// listEntries returns all the keys of services. Policy names are global in a scenario, so a
// policy that differs from another of the same name is prefixed with its service's name.
func listEntries(services []*service) []entry {
	var all, policies, shared []entry
	defined := map[string]policy.Policy{}
	for _, s := range services {
		var names []string
		for _, p := range s.policies {
			name := p.Name
			if other, isTaken := defined[name]; isTaken && !reflect.DeepEqual(other, p) {
				name = makeUniqueName(s.name+"-"+name, func(name string) bool { _, isTaken := defined[name]; return isTaken })
			}
			if _, isTaken := defined[name]; !isTaken {
				defined[name] = p
				for _, f := range scenarios.BuildPolicyFields(p) {
					policies = append(policies, entry{scenarios.Path("policy", name, f.Key), f.Value, cmp.Or(s.policyOrigins[p.Name][f.Key], s.policyOrigins[p.Name][""])})
				}
			}
			names = append(names, name)
		}
		all, shared = append(all, s.entries...), append(shared, s.sharedEntries...)
		if names != nil {
			all = append(all, entry{scenarios.Path("service", s.name, "policies"), names, s.policyOrigins[s.policies[0].Name][""]})
		}
	}
	return slices.Concat(all, policies, shared)
}

func formatScenario(d *diagnostics, base, planned []entry, services []string, inventory *aws.Inventory) *Result {
	changed, unset := diffEntries(base, planned)
	if planned != nil && changed == nil && unset == nil {
		d.addNote("The plan changes nothing that ecssim simulates, so it makes no variant.")
	}
	origin := format.Plural(len(inventory.Files)+len(inventory.Recordings), "file")
	if len(inventory.Files) == 1 && inventory.Recordings == nil {
		origin = filepath.Base(inventory.Files[0])
	}
	out := &Result{Services: services}
	var document scenarios.Document
	comment := func(text, indent string) {
		document.Comment(strings.Join(format.Wrap(redact.MaskAccounts(text), 96), "\n"+indent))
	}
	comment("Made by ecssim import from "+origin+".", "")
	comment("Each value is marked as read, fitted or assumed. Keys that are not here take their defaults, which every run lists.", "")
	document.Comment("")
	for _, note := range d.notes.Lines {
		note = strings.Join(strings.FieldsFunc(redact.MaskAccounts(note), func(r rune) bool { return r == ' ' || unicode.IsControl(r) }), " ")
		out.Notes = append(out.Notes, note)
		comment("- "+note, "  ")
	}
	name := "imported"
	if changed != nil || unset != nil {
		name = currentVariant
	}
	document.Set("name", name, "")
	for _, e := range base {
		document.Set(e.path, e.value, e.comment)
	}
	if name == currentVariant {
		document.Comment("What the Terraform plan changes.")
	}
	if unset != nil {
		document.Set("variant."+plannedVariant+".unset", unset, "")
	}
	for _, e := range changed {
		document.Set("variant."+plannedVariant+"."+e.path, e.value, e.comment)
	}
	out.Scenario = document.String()
	return out
}

// diffEntries returns the keys that a variant must set and unset to convert base to planned.
// A removed service or policy is unset as a whole table.
func diffEntries(base, planned []entry) (changed []entry, unset []string) {
	if planned == nil {
		return nil, nil
	}
	values := func(entries []entry) map[string]string {
		m := map[string]string{}
		for _, e := range entries {
			m[e.getTablePath()], m[e.path] = "table", scenarios.FormatValue(e.value)
		}
		return m
	}
	before, after := values(base), values(planned)
	for _, e := range base {
		if table := e.getTablePath(); after[table] == "" && !slices.Contains(unset, table) {
			unset = append(unset, table)
		} else if after[table] != "" && after[e.path] == "" {
			unset = append(unset, e.path)
		}
	}
	for _, e := range planned {
		if before[e.path] != after[e.path] {
			changed = append(changed, e)
		}
	}
	return changed, unset
}

var tablePath = regexp.MustCompile(`^(cluster|\w+\.("(?:[^"\\]|\\.)*"|[^.]*))`)

// getTablePath returns the path of the entry's service, policy, cluster or pooler, or of another key of the database.
func (e entry) getTablePath() string { return tablePath.FindString(e.path) }
