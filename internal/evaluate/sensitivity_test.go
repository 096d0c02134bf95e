package evaluate

import (
	"fmt"
	"testing"
)

func TestSeedCountFollowsTheBudget(t *testing.T) {
	for requestsPerSeed, expected := range map[int64]int{0: 5, RepeatBudget / 4: 5, RepeatBudget/4 + 1: 4, RepeatBudget: 2, RepeatBudget + 1: 1} {
		if actual := CountAffordableSeeds(requestsPerSeed); actual != expected {
			t.Errorf("%d requests: actual %d seeds, expected %d", requestsPerSeed, actual, expected)
		}
	}
}

// The pool is too small unless connections are held for queries only, as from Rails 7.2.
func TestGuessBeyondTheBudgetIsListedAsUntested(t *testing.T) {
	variants := parseVariants(t, `duration = "3m"
service.app = { puma_version = "8", threads = 10, pool = 1, traffic.rate = 10, endpoint.page = { db = "10ms", io = "190ms" } }`)
	run, err := SimulateVariant(t.Context(), &variants[0])
	if err != nil {
		t.Fatal(err)
	}
	failed := NewSeedResult(&run.Config, run.Result)
	subjects := []SensitivitySubject{{&run, []SeedResult{failed, failed}}}
	// The guess must pass on both seeds to reverse the verdict.
	for runCount, expectedCount := range []int{0, 0, 1} {
		budget := CountSimulatedRequests(run.Result) * int64(2*runCount+1) / 2
		sensitivities, err := FindSensitivities(t.Context(), subjects, budget)
		if err != nil {
			t.Fatal(err)
		}
		if actual := sensitivities[0]; len(actual.SensitiveTo) != expectedCount || len(actual.UntestedGuesses) != 1-expectedCount {
			t.Errorf("with a budget of %d runs actual %+v, expected %d confirmed", runCount, actual, expectedCount)
		}
	}
}

// The subject is declared a clear pass. With a pool of 1 it fails on any version, so each of its 6 guesses reverses that.
func TestGuessesOfManyServicesAreScreenedInOneRun(t *testing.T) {
	for pool, expectedCount := range map[int]int{10: 0, 1: 6} {
		text := `duration = "3m"`
		for _, name := range []string{"a", "b", "c"} {
			text += fmt.Sprintf("\nservice.%s = { threads = 10, pool = %d, traffic.rate = 10, endpoint.page = { db = '190ms' } }", name, pool)
		}
		run, err := SimulateVariant(t.Context(), &parseVariants(t, text)[0])
		if err != nil {
			t.Fatal(err)
		}
		budget := CountSimulatedRequests(run.Result) * int64(1+2*expectedCount)
		actual, err := FindSensitivities(t.Context(), []SensitivitySubject{{&run, []SeedResult{{Seed: run.Config.Seed}}}}, budget)
		if err != nil || len(actual[0].SensitiveTo) != expectedCount || len(actual[0].UntestedGuesses) > 0 {
			t.Errorf("pool %d: actual %+v and error %v, expected %d guesses", pool, actual, err, expectedCount)
		}
	}
}
