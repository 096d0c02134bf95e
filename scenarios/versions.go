package scenarios

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ecssim/ecssim/sim"
)

const (
	currentPumaVersion     = "8"
	currentRailsVersion    = "8.1"
	sharedQueuePumaVersion = "6" // the last with queueing = "shared"
)

// pumaRelease is the default behaviour of Puma from a version on, with the Ruby and the pg gem of its time.
type pumaRelease struct {
	since             version
	queueing          sim.Queueing
	persistentTimeout time.Duration
	handOvers         sim.HandOverCounts // without AtCheckout, which depends on Rails
}

// pumaReleases are in descending order. docs/model.md gives the source of each hand-over count.
var pumaReleases = []pumaRelease{
	// Ruby 3.3 and pg 1.7.
	{version{7}, sim.PerWorkerQueue, 65 * time.Second,
		sim.HandOverCounts{OnArrival: 2, BetweenRequests: 2, BeforeQuery: 0.25, BeforeResponse: 1}},
	// Ruby 3.3 and pg 1.5, which releases the GVL 16 times in a query.
	{version{6}, sim.SharedQueue, 20 * time.Second,
		sim.HandOverCounts{OnArrival: 3, BetweenRequests: 4, BeforeQuery: 4, AfterQuery: 11, BeforeResponse: 1}},
	// Ruby 3.1, in which a thread keeps its turn through most short releases.
	{version{0}, sim.SharedQueue, 20 * time.Second,
		sim.HandOverCounts{OnArrival: 1, BetweenRequests: 5, AfterQuery: 1, BeforeResponse: 2}},
}

// railsRelease is the default behaviour of ActiveRecord from a version on.
type railsRelease struct {
	since          version
	connectionHold sim.ConnectionHold
	pingsDatabase  bool // at every checkout; the others skip that within 2 s of the connection's last use
}

// railsReleases are in descending order.
var railsReleases = []railsRelease{
	{version{8, 0, 2}, sim.HoldQuery, false},
	{version{8}, sim.HoldQuery, true},
	{version{7, 2, 3}, sim.HoldQuery, false},
	{version{7, 2}, sim.HoldQuery, true},
	{version{0}, sim.HoldRequest, true},
}

// readServerDefaults sets the fields that follow from puma_version and rails_version, unless their own key is given.
// queries is r, with defaults listed only if the service queries the database.
func (r reader) readServerDefaults(s *sim.Service, queries reader) {
	web := r.listDefaultsIf(s.Kind == sim.Web)
	defaultPumaVersion := currentPumaVersion
	if queueing, _ := r.getGiven[string]("queueing"); queueing == string(sim.SharedQueue) {
		defaultPumaVersion = sharedQueuePumaVersion
	}
	pumaVersion := parseVersion(web.getOrDefault("puma_version", defaultPumaVersion))
	railsVersion := parseVersion(queries.getOrDefault("rails_version", currentRailsVersion))
	if pumaVersion.isAtLeast(version{7}) {
		// Without a patch number, Rails is taken to be as recent as Puma: its first release, or from Puma 7 its last.
		railsVersion = append(railsVersion, math.MaxInt)
	}
	puma := pumaReleases[slices.IndexFunc(pumaReleases, func(p pumaRelease) bool { return pumaVersion.isAtLeast(p.since) })]
	rails := railsReleases[slices.IndexFunc(railsReleases, func(p railsRelease) bool { return railsVersion.isAtLeast(p.since) })]
	if !r.has("rails_version") {
		rails.connectionHold = sim.HoldRequest // an unknown version must not hide a pool that is too small
	}

	s.ConnectionHold = sim.ConnectionHold(queries.getOrDefault("connection_hold", string(rails.connectionHold)))
	s.Queueing = sim.Queueing(web.getOrDefault("queueing", string(puma.queueing)))
	s.LoadBalancer.KeepAlive = s.Kind == sim.Web && r.getChild("load_balancer").getBool("keep_alive")
	s.PersistentTimeout = r.listDefaultsIf(s.LoadBalancer.KeepAlive).getOrDefault("persistent_timeout", puma.persistentTimeout)
	s.HandOverCounts = puma.handOvers
	if rails.pingsDatabase {
		s.HandOverCounts.AtCheckout = puma.handOvers.BeforeQuery + 1 + puma.handOvers.AfterQuery // one query
	}
}

// version is the numbers of a version, such as {7, 2}.
type version []int

var versionPattern = regexp.MustCompile(`^[vV]?([1-9]\d?(?:\.\d{1,3}){0,3})(?:[.-]?(?:alpha|beta|rc|pre)[.\d]*)?$`)

// versionKind accepts a version as text or as a number, and yields its numbers as text.
var versionKind = newSimpleKind(`a version, such as "8" or "7.2.1"`, newTypeSchema("string", "number"), func(raw any) (string, bool) {
	match := versionPattern.FindStringSubmatch(strings.TrimSpace(fmt.Sprint(raw)))
	if match == nil {
		return "", false
	}
	return match[1], true
})

// parseVersion converts a value of versionKind. A missing minor number is 0.
func parseVersion(text string) (v version) {
	for part := range strings.SplitSeq(text, ".") {
		number, _ := strconv.Atoi(part)
		v = append(v, number)
	}
	if len(v) == 1 {
		v = append(v, 0)
	}
	return v
}

// isAtLeast reports whether v is minimum or later. A missing number counts as 0.
func (v version) isAtLeast(minimum version) bool { return slices.Compare(v, minimum) >= 0 }
