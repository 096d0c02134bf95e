package server

import (
	"github.com/ecssim/ecssim/scenarios"
)

// formJSON is what the page needs for its controls. web/client.js documents its keys.
type formJSON struct {
	Path         string                     `json:"path"`
	Variants     []string                   `json:"variants"`
	Services     []tableJSON                `json:"services"`
	Policies     []tableJSON                `json:"policies"`
	Keys         []scenarios.KeyDescription `json:"keys"`
	BaselineKeys map[string]baselineKeyJSON `json:"baselineKeys"`
	TaskSizes    map[int][]int              `json:"taskSizes"`
	Duration     float64                    `json:"duration"`
	Command      string                     `json:"command"`
	TOML         string                     `json:"toml"`
}

type tableJSON struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

type baselineKeyJSON struct {
	Value     string `json:"value"`
	IsDerived bool   `json:"isDerived"`
}

func (c *comparison) buildForm() *formJSON {
	current := c.alternatives[c.currentIndex]
	variant := current.getVariant()
	form := &formJSON{Path: c.snapshot.scenario.Path, Keys: variant.DescribeKeys(), BaselineKeys: map[string]baselineKeyJSON{},
		TaskSizes: map[int][]int{}, Duration: variant.Config.Duration.Seconds(), Command: current.command}
	for _, other := range c.snapshot.scenario.Variants {
		form.Variants = append(form.Variants, other.Name)
	}
	form.TOML = variant.FormatTable(makeUniqueName(current.name, form.Variants))
	for _, name := range variant.ListTableNames("service") {
		form.Services = append(form.Services, tableJSON{name, scenarios.Path("service", name)})
	}
	for _, name := range variant.ListTableNames("policy") {
		form.Policies = append(form.Policies, tableJSON{name, scenarios.Path("policy", name)})
	}
	for _, key := range c.alternatives[0].getVariant().DescribeKeys() {
		form.BaselineKeys[key.Path] = baselineKeyJSON{key.Value, key.Derived != ""}
	}
	if variant.Config.Cluster == nil {
		for _, size := range scenarios.ListFargateSizes() {
			form.TaskSizes[size.CPU] = size.Memory
		}
	}
	return form
}
