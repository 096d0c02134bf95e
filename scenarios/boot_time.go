package scenarios

import (
	"time"

	"github.com/ecssim/ecssim/internal/format"
)

// readBootTime returns the boot time of a task of cpu units. boot_time holds at the cpu of the base, or of the override
// that gives it. A boot uses one core, so below 1024 units its duration is inversely proportional to the CPU quota: a
// bare Puma took 0.36, 0.56 and 1.16 s on 1024, 512 and 256 units.
func (r reader) readBootTime(cpu int) time.Duration {
	referenceCPU := r.findBootReferenceCPU(cpu)
	given := r.omitDefaults().getDuration("boot_time")
	scaled := given
	if factor := float64(min(referenceCPU, 1024)) / float64(min(cpu, 1024)); factor != 1 {
		scaled = min(time.Duration(float64(given)*factor).Round(time.Second), day)
	}
	r.recordDefault("boot_time", scaled)
	if scaled != given && r.has("boot_time") && !r.omitsDefaults {
		r.builder.addNote("%s boots in %s on %d CPU units, because its boot_time of %s holds for %d. Give boot_time together with cpu to override that.",
			r.node.name, format.Duration(scaled), cpu, format.Duration(given), referenceCPU)
	}
	return scaled
}

// findBootReferenceCPU returns the CPU units at which boot_time holds.
func (r reader) findBootReferenceCPU(cpu int) int {
	bootLayer, cpuLayer := r.getLayer("boot_time"), r.getLayer("cpu")
	tree := r.builder.source.base
	switch {
	case bootLayer == cpuLayer, bootLayer > max(cpuLayer, settingLayer):
		return cpu
	case bootLayer == variantLayer:
		tree = r.builder.treeWithoutSettings
	}
	service := tree.getChild("service").getChild(r.node.name)
	if service == nil { // an override added the service
		return cpu
	}
	return r.enterNode(service, r.key, "").omitDefaults().getInt("cpu")
}
