package aws

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/aws/tree"
	"github.com/ecssim/ecssim/internal/format"
	"github.com/ecssim/ecssim/internal/redact"
	"github.com/ecssim/ecssim/internal/series"
)

// ScalingActivity is a change that AWS made to a service's desired count.
type ScalingActivity struct {
	At           time.Time
	DesiredCount int
	PolicyName   string // empty if the cause names none
}

// The desired count and the policy name appear only in free text.
var (
	desiredCountPattern = regexp.MustCompile(`^Setting desired count to (\d{1,6})\b`)
	policyCausePattern  = regexp.MustCompile(`triggered policy (.+)$`)
)

// ListActivities returns one service's activities from describe-scaling-activities, oldest first.
// If all activities are of one service, it returns them regardless of the name.
func (inventory *Inventory) ListActivities(service string) ([]ScalingActivity, error) {
	byService := map[string][]ScalingActivity{}
	var names []string
	for _, r := range inventory.Current {
		m := desiredCountPattern.FindStringSubmatch(r.Get("Description").String())
		if r.Kind != Activity || m == nil || r.Get("StatusCode").String() == "Failed" {
			continue
		}
		at, ok := series.ParseTime(r.Get("StartTime").String(), nil)
		if !ok {
			return nil, tree.WrapError(r.File, r.Errorf("StartTime of a scaling activity must be a time such as 2026-03-02T12:00:00Z"))
		}
		a := ScalingActivity{At: at.UTC()}
		a.DesiredCount, _ = strconv.Atoi(m[1])
		if cause := policyCausePattern.FindStringSubmatch(r.Get("Cause").String()); cause != nil {
			a.PolicyName = redact.MaskAccounts(cause[1])
		}
		name := strings.TrimPrefix(r.Get("ResourceId").String(), "service/")
		if byService[name] == nil {
			names = append(names, name)
		}
		byService[name] = append(byService[name], a)
	}
	// Each is CLUSTER/NAME, and a scenario calls the service NAME or CLUSTER-NAME.
	own := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return len(names) > 1 && path.Base(name) != service && strings.Replace(name, "/", "-", 1) != service
	})
	if len(own) == 1 {
		service = own[0]
	} else if names != nil {
		return nil, fmt.Errorf("the scaling activities are of %s; export only those of %s, with --resource-id",
			redact.MaskAccounts(format.Sample(names)), service)
	}
	slices.SortStableFunc(byService[service], func(a, b ScalingActivity) int { return a.At.Compare(b.At) })
	return byService[service], nil
}
