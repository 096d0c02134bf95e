package scenarios

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/format"
)

// TaskSize is a Fargate CPU size and its valid memory sizes.
type TaskSize struct {
	CPU    int   // units
	Memory []int // MiB, ascending
}

// ListFargateSizes lists every task size that Fargate offers, by ascending CPU.
func ListFargateSizes() []TaskSize {
	gib := func(from, to, step int) (mib []int) {
		for n := from; n <= to; n += step {
			mib = append(mib, n*1024)
		}
		return mib
	}
	return []TaskSize{
		{256, []int{512, 1024, 2048}},
		{512, gib(1, 4, 1)},
		{1024, gib(2, 8, 1)},
		{2048, gib(4, 16, 1)},
		{4096, gib(8, 30, 1)},
		{8192, gib(16, 60, 4)},
		{16384, gib(32, 120, 8)},
		{32768, []int{60 * 1024, 120 * 1024, 244 * 1024}},
	}
}

// computeDefaultMemory returns the smallest Fargate memory size for cpu, in MiB, that is at least 2 MiB per CPU unit
// and at least requiredMiB. If none is, it returns the largest.
func computeDefaultMemory(cpu int, requiredMiB float64) int {
	minimum := max(2*cpu, int(min(math.Ceil(requiredMiB), maxMemory)))
	for _, size := range ListFargateSizes() {
		if size.CPU == cpu {
			i, _ := slices.BinarySearch(size.Memory, minimum)
			return size.Memory[min(i, len(size.Memory)-1)]
		}
	}
	return minimum
}

var regions = slices.Sorted(maps.Keys(listPrices))

// regionKind suggests no closest match, because a similar name is another region with other prices.
var regionKind = newSimpleKind(format.Choices(regions)+" (for another region, give vcpu_hour and gb_hour instead)", jsonObject{"enum": regions},
	func(raw any) (string, bool) {
		name, _ := raw.(string)
		name = strings.ReplaceAll(normalizeKey(name), "_", "-")
		return name, listPrices[name] != nil
	})

// listPrice is in US dollars per hour.
type listPrice struct{ perVCPU, perGB float64 }

// listPrices are Fargate's Linux on-demand prices, by region and architecture, from the AWS Price List
// published on 2026-09-11, as extracted by github.com/joselrnz/infragram-azure at commit 995e9e3.
var listPrices = map[string]map[string]listPrice{
	"af-south-1":     {"x86": {0.0546, 0.006}, "arm": {0.04372, 0.0048}},
	"ap-east-1":      {"x86": {0.0556, 0.0061}, "arm": {0.04449, 0.00487}},
	"ap-east-2":      {"x86": {0.045504, 0.004977}, "arm": {0.036405, 0.003978}},
	"ap-northeast-1": {"x86": {0.05056, 0.00553}, "arm": {0.04045, 0.00442}},
	"ap-northeast-2": {"x86": {0.04656, 0.00511}, "arm": {0.03725, 0.00409}},
	"ap-northeast-3": {"x86": {0.05056, 0.00553}, "arm": {0.04045, 0.00442}},
	"ap-south-1":     {"x86": {0.04256, 0.004655}, "arm": {0.02383, 0.00261}},
	"ap-south-2":     {"x86": {0.04256, 0.00466}, "arm": {0.02383, 0.00261}},
	"ap-southeast-1": {"x86": {0.05056, 0.00553}, "arm": {0.04045, 0.00442}},
	"ap-southeast-2": {"x86": {0.04856, 0.00532}, "arm": {0.03885, 0.00426}},
	"ap-southeast-3": {"x86": {0.05056, 0.00553}, "arm": {0.04045, 0.00442}},
	"ap-southeast-4": {"x86": {0.04856, 0.00532}, "arm": {0.03885, 0.00426}},
	"ap-southeast-5": {"x86": {0.045504, 0.004977}, "arm": {0.036403, 0.003982}},
	"ap-southeast-6": {"x86": {0.053416, 0.005852}, "arm": {0.042735, 0.004686}},
	"ap-southeast-7": {"x86": {0.045504, 0.004977}, "arm": {0.036403, 0.003982}},
	"ca-central-1":   {"x86": {0.04456, 0.004865}, "arm": {0.03565, 0.00389}},
	"ca-west-1":      {"x86": {0.04456, 0.004865}, "arm": {0.03565, 0.00389}},
	"eu-central-1":   {"x86": {0.04656, 0.00511}, "arm": {0.03725, 0.00409}},
	"eu-central-2":   {"x86": {0.05448, 0.00598}, "arm": {0.04358, 0.00478}},
	"eu-north-1":     {"x86": {0.0445, 0.0049}, "arm": {0.0356, 0.00392}},
	"eu-south-1":     {"x86": {0.0486, 0.0053}, "arm": {0.03886, 0.00427}},
	"eu-south-2":     {"x86": {0.046552, 0.005112}, "arm": {0.037242, 0.004089}},
	"eu-west-1":      {"x86": {0.04048, 0.004445}, "arm": {0.03238, 0.00356}},
	"eu-west-2":      {"x86": {0.04656, 0.00511}, "arm": {0.03725, 0.00409}},
	"eu-west-3":      {"x86": {0.0486, 0.0053}, "arm": {0.03888, 0.00424}},
	"il-central-1":   {"x86": {0.0518144, 0.0056896}, "arm": {0.04145152, 0.00455168}},
	"me-central-1":   {"x86": {0.0526, 0.0058}, "arm": {0.04208, 0.00464}},
	"me-south-1":     {"x86": {0.0526, 0.0058}, "arm": {0.04208, 0.00464}},
	"mx-central-1":   {"x86": {0.042504, 0.00466725}, "arm": {0.033999, 0.003738}},
	"sa-east-1":      {"x86": {0.0696, 0.0076}, "arm": {0.0557, 0.00612}},
	"us-east-1":      {"x86": {0.04048, 0.004445}, "arm": {0.03238, 0.00356}},
	"us-east-2":      {"x86": {0.04048, 0.004445}, "arm": {0.03238, 0.00356}},
	"us-west-1":      {"x86": {0.04656, 0.00511}, "arm": {0.03725, 0.00409}},
	"us-west-2":      {"x86": {0.04048, 0.004445}, "arm": {0.03238, 0.00356}},
}
