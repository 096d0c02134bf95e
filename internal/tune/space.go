package tune

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/scenarios"
	"github.com/ecssim/ecssim/sim"
)

const maxCandidates = 1_000_000

// A space has one candidate for each combination of one choice from every dimension.
type (
	space     []dimension
	dimension []choice
	choice    []scenarios.Setting
)

func newSpace(ranges []scenarios.Range) space {
	s := make(space, len(ranges))
	for i, r := range ranges {
		for _, value := range r.Values {
			s[i] = append(s[i], choice{{Path: r.Path, Value: value}})
		}
	}
	return s
}

// countCandidates returns at most maxCandidates + 1, so that it cannot overflow.
func (s space) countCandidates() int {
	n := 1
	for _, d := range s {
		n = min(n*len(d), maxCandidates+1)
	}
	return n
}

func (s space) checkSize() error {
	if s.countCandidates() > maxCandidates {
		longest := slices.MaxFunc(s, func(a, b dimension) int { return len(a) - len(b) })
		return fmt.Errorf("[tune] has more than the limit of %d candidates, one for each combination of its values; use fewer keys, or fewer values than the %d of %s",
			maxCandidates, len(longest), longest[len(longest)-1][0].Path)
	}
	return nil
}

// getSettings returns a candidate's settings in the order of the dimensions, of which the last varies fastest.
func (s space) getSettings(candidate int) (settings []scenarios.Setting) {
	if candidate == baselineIndex {
		return nil
	}
	for _, d := range slices.Backward(s) {
		settings = slices.Concat(d[candidate%len(d)], settings)
		candidate /= len(d)
	}
	return settings
}

// countShapes counts the task configurations in the space, over all services.
func (s space) countShapes(cfg *sim.Config) (total int) {
	for i := range cfg.Services {
		n := 1
		for _, d := range s {
			if affectsShape(cfg.Services[i].Name, d[0][0].Path) {
				n = min(n*len(d), maxCandidates)
			}
		}
		total += n
	}
	return total
}

// affectsShape reports whether the key at path changes how one task of a service responds
// to load, rather than only how many tasks there are.
func affectsShape(service, path string) bool {
	key, isServiceKey := strings.CutPrefix(path, scenarios.Path("service", service)+".")
	key, _, _ = strings.Cut(key, ".")
	if isServiceKey {
		return !slices.Contains([]string{"min_tasks", "max_tasks", "tasks", "policies", "scaling", "start_time", "boot_time", "price"}, key)
	}
	return !slices.Contains([]string{"service", "policy", "cluster", "price"}, key)
}

// getShapeKey returns a key that is equal for candidates whose tasks respond to load in the same way.
func getShapeKey(config *sim.Config, settings []scenarios.Setting) string {
	return fmt.Sprint(slices.DeleteFunc(settings, func(setting scenarios.Setting) bool {
		return !slices.ContainsFunc(config.Services, func(service sim.Service) bool { return affectsShape(service.Name, setting.Path) })
	}))
}
